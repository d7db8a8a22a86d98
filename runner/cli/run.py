"""`run`, `verify` and `continue`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

from typer import Argument, Context, Exit, Option

from runner.cli import options
from runner.errors import InputError

if TYPE_CHECKING:
    from runner.record.result import Result

MAX_PATCH_BYTES = 2**28


def run(
    context: Context,
    task: options.TaskText,
    repo: options.RepoPath = None,
    base: options.Base = "HEAD",
    model: options.Model = None,
    sandbox: options.Sandbox = None,
    max_turns: options.MaxTurns = None,
    max_cost: options.MaxCost = None,
    max_time: options.MaxTime = None,
    action_timeout: options.ActionTimeout = None,
    repeat: Annotated[int, Option(min=1, metavar="N", help="Run it N times, and pick the best.")] = 1,
    include_uncommitted: Annotated[
        bool, Option("--include-uncommitted", help="Start from a snapshot of the checkout.")
    ] = False,
    config: options.Config = None,
    evidence: options.Evidence = None,
    may_change_tests: options.MayChangeTests = None,
    may_change_checks: options.MayChangeChecks = None,
    only: options.Only = None,
    grants: options.Grants = None,
    accept_derived: options.AcceptDerived = None,
    coverage: options.Coverage = None,
    mutation: options.Mutation = None,
    json: options.Json = False,
    default_repo: Annotated[bool, Option(hidden=True)] = True,
) -> None:
    """Have a model do a task; get a branch and a verdict.

    Example: runner run "Make refund() round to the cent" --repo ../shop
    """
    from runner.cli.terminal import terminal_host
    from runner.request import Request
    from runner.run import run
    from runner.task.reading import read_task

    request = Request(
        task=read_task(task),
        repo=repo,
        base=base,
        include_uncommitted=include_uncommitted,
        config=config,
        flags=options.flags(context),
    )
    if not (default_repo or repo or request.task.repo):
        raise InputError(
            "Say which repo to work on: add REPO=<path>, or put `repo:` in the task's front matter."
        )
    if repeat > 1:
        from runner.cli.batch import best_of

        best_of(request, repeat, json)
    with terminal_host(stderr=json) as host:
        result = run(request, host)
    conclude(result, json)


def verify(
    context: Context,
    task: Annotated[str | None, Argument(metavar="[TASK]", help=options.TASK_HELP)] = None,
    repo: options.RepoPath = None,
    base: options.Base = "HEAD",
    head: Annotated[
        str | None, Option(metavar="REF", help="Judge this commit, from where it left --base.")
    ] = None,
    patch: Annotated[
        Path | None, Option(metavar="FILE", help="Judge this patch; - is standard input.")
    ] = None,
    sandbox: options.Sandbox = None,
    config: options.Config = None,
    evidence: options.Evidence = None,
    may_change_tests: options.MayChangeTests = None,
    may_change_checks: options.MayChangeChecks = None,
    only: options.Only = None,
    grants: options.Grants = None,
    coverage: options.Coverage = None,
    mutation: options.Mutation = None,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the verdict as Markdown.")
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write it as JUnit XML.")] = None,
    json: options.Json = False,
) -> None:
    """Judge a branch, a patch or the working tree. It needs no key.

    Example: runner verify --base main --head feature --markdown verdict.md
    """
    from runner.request import Request
    from runner.review.live import live_view
    from runner.task.reading import read_task
    from runner.task.task import Task
    from runner.verify import verify

    for file in filter(None, (markdown, junit)):
        if not file.absolute().parent.is_dir():
            raise InputError(f"Cannot write {file}: its folder does not exist.")
        if file.is_dir():
            raise InputError(f"Cannot write {file}: it is a folder.")
    asked = Task() if task is None else read_task(task)
    request = Request(task=asked, repo=repo, base=base, config=config, flags=options.flags(context))
    with live_view(stderr=json) as view:
        result = verify(request, head=head, patch=_read_patch(patch) if patch else None, listener=view)
    if markdown or junit:
        from runner.review import exports

        if markdown:
            markdown.write_text(exports.markdown(result), encoding="utf-8")
        if junit:
            junit.write_bytes(exports.junit(result))
    conclude(result, json)


def resume(
    context: Context,
    run: options.RunName,
    feedback: Annotated[str | None, Argument(metavar="[FEEDBACK]", help="A comment for the model.")] = None,
    model: options.Model = None,
    sandbox: options.Sandbox = None,
    max_turns: options.MaxTurns = None,
    max_cost: options.MaxCost = None,
    max_time: options.MaxTime = None,
    action_timeout: options.ActionTimeout = None,
    grants: options.Grants = None,
    json: options.Json = False,
) -> None:
    """Go on with a run after a kill, a limit or a review. Its limits count afresh.

    Example: runner continue last "Keep the old function name"
    """
    from runner.cli.terminal import terminal_host
    from runner.record.runs import find_run
    from runner.run import resume

    with terminal_host(stderr=json) as host:
        result = resume(find_run(run), feedback, options.flags(context), host)
    conclude(result, json)


def conclude(result: "Result", json: bool) -> NoReturn:
    from runner.record.result import EXIT_STATUS

    if json:
        print(result.model_dump_json(ensure_ascii=True))
    else:
        from runner.review.summary import print_summary

        print_summary(result)
    raise Exit(EXIT_STATUS[result.verdict])


def _read_patch(path: Path) -> bytes:
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            patch = file.read(MAX_PATCH_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the patch {path}: {error.strerror}.") from None
    if len(patch) > MAX_PATCH_BYTES:
        raise InputError(f"The patch {path} is larger than the limit of {MAX_PATCH_BYTES // 2**20} MiB.")
    return patch
