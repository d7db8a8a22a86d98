"""`batch`, `validate`, `compare`, and `run --repeat`."""

import json as json_module
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

from typer import Argument, Context, Exit, Option

from runner.cli import options

if TYPE_CHECKING:
    from runner.batch.trials import Plan
    from runner.request import Request

Suite = Annotated[
    str, Argument(metavar="SUITE", help="A folder of tasks, a SWE-bench .json or .jsonl file, or hf:NAME.")
]
Jobs = Annotated[int, Option(min=1, max=256, metavar="N", help="Trials at a time.")]
Filter = Annotated[
    list[str] | None, Option("--filter", metavar="TEXT", help="Only tasks with this in their name.")
]
Out = Annotated[
    Path | None, Option(metavar="DIR", file_okay=False, help="The batch's folder. Name it again to resume.")
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the trials on this Dask scheduler's workers.")
]
JOBS = 4


def batch(
    context: Context,
    suite: Suite,
    repeat: Annotated[
        int, Option(min=1, max=1000, metavar="N", help="Trials of each task with each model.")
    ] = 1,
    jobs: Jobs = JOBS,
    models: Annotated[
        list[str] | None, Option("--model", metavar="ID", help="May be given more than once.")
    ] = None,
    out: Out = None,
    names: Filter = None,
    budget: Annotated[
        float | None, Option(min=0, metavar="USD", help="Start no trial once this is spent.")
    ] = None,
    only_prepare: Annotated[
        bool, Option("--prepare", help="Only do the set-ups, baselines and approvals.")
    ] = False,
    cluster: Cluster = None,
    repo: options.RepoPath = None,
    sandbox: options.Sandbox = None,
    max_turns: options.MaxTurns = None,
    max_cost: options.MaxCost = None,
    max_time: options.MaxTime = None,
    action_timeout: options.ActionTimeout = None,
    grants: options.Grants = None,
    accept_derived: options.AcceptDerived = None,
    coverage: options.Coverage = None,
    json: options.Json = False,
) -> None:
    """Run many tasks, with repeats and statistics.

    Example: runner batch tasks/ --repeat 3 --jobs 8 --out results
    """
    from runner.batch.conclusions import summarise
    from runner.batch.conducting import conduct
    from runner.batch.preparing import prepare
    from runner.batch.views import summary_lines
    from runner.cli.terminal import terminal_host
    from runner.review.screen import Screen

    plan = _plan(context, suite, names, repo, models or [], repeat)
    if only_prepare:
        with terminal_host(stderr=True) as host:
            ready = prepare(plan, host, budget)
        if json:
            print(json_module.dumps({"tasks": len(plan.entries), "ready": ready}))
        raise Exit(0 if ready == len(plan.entries) else 4)
    done, interrupted = conduct(plan, jobs, out=out, budget=budget, cluster=cluster)
    summary = summarise(done)
    if json:
        trials = [outcome.model_dump(mode="json") for outcome in done.outcomes]
        print(json_module.dumps({"trials": trials, "summary": summary.model_dump(mode="json")}))
    else:
        Screen(sys.stdout).print(summary_lines(summary, done.outcomes))
    raise Exit(
        130 if interrupted else 4 if any(outcome.verdict == "error" for outcome in done.outcomes) else 0
    )


def validate(
    context: Context,
    suite: Suite,
    jobs: Jobs = JOBS,
    out: Out = None,
    names: Filter = None,
    cluster: Cluster = None,
    repo: options.RepoPath = None,
    sandbox: options.Sandbox = None,
    grants: options.Grants = None,
    json: options.Json = False,
) -> None:
    """Check that each solution passes, and doing nothing fails.

    Example: runner validate tasks/
    """
    from runner.batch.conclusions import faults
    from runner.batch.conducting import conduct
    from runner.batch.views import trial_line
    from runner.review.screen import Line, Screen

    plan = _plan(context, suite, names, repo, ["oracle", "noop"], 1, coverage=False)
    done, interrupted = conduct(plan, jobs, out=out, cluster=cluster)
    if interrupted:
        raise KeyboardInterrupt
    wrong, tasks = faults(done.outcomes), len(done.plan.entries)
    invalid = sorted({outcome.task for outcome in wrong})
    if json:
        trials = [outcome.model_dump(mode="json") for outcome in done.outcomes]
        print(json_module.dumps({"valid": not wrong, "invalid": invalid, "trials": trials}))
    else:
        heading = Line(
            text=f"{tasks - len(invalid)} of {tasks} tasks are valid.", tone="fail" if wrong else "pass"
        )
        Screen(sys.stdout).print([heading, *map(trial_line, wrong)])
    raise Exit(1 if wrong else 0)


def compare(
    a: Annotated[str, Argument(metavar="A", help="A batch's folder or id, or FOLDER@MODEL.")],
    b: Annotated[str, Argument(metavar="B", help="The one to judge against it.")],
    json: options.Json = False,
) -> None:
    """Compare two batches task by task. Exits 1 if B is worse beyond noise.

    Example: runner compare results-main results-new-prompt
    """
    from runner.batch import conclusions
    from runner.batch.views import comparison_lines
    from runner.review.screen import Screen

    found = conclusions.compare(a, b)
    if json:
        print(found.model_dump_json(ensure_ascii=True))
    else:
        Screen(sys.stdout).print(comparison_lines(found))
    raise Exit({"worse": 1, "cannot tell": 4}.get(found.conclusion, 0))


def best_of(request: "Request", repeats: int, json: bool) -> NoReturn:
    from runner.batch.conclusions import best
    from runner.batch.conducting import conduct
    from runner.batch.preparing import prepare_trial
    from runner.batch.suite import Entry, pinned
    from runner.batch.trials import Plan
    from runner.cli.terminal import terminal_host
    from runner.record.result import EXIT_STATUS
    from runner.review.screen import Line, Screen
    from runner.review.summary import print_summary

    entry = Entry(name=request.task.title, request=pinned(request))
    models = (request.flags.get("model"),)
    plan = Plan(suite=entry.name, template=request, entries=(entry,), models=models, repeats=repeats)
    with terminal_host(stderr=True) as host:
        prepare_trial(plan, next(plan.trials()), host)
    done, interrupted = conduct(plan, JOBS)
    if interrupted:
        raise KeyboardInterrupt
    chosen, passed = best(done.outcomes), sum(outcome.verdict == "pass" for outcome in done.outcomes)
    if json:
        runs = [{"run_id": outcome.run_id, "verdict": outcome.verdict} for outcome in done.outcomes]
        about = {"repeats": {"passed": passed, "total": repeats, "runs": runs}}
        print(json_module.dumps(about | chosen.model_dump(mode="json")))
    else:
        Screen(sys.stdout).print(
            [Line(text=f"{passed} of {repeats} passed. The best is {chosen.run_id}.", tone="strong")]
        )
        print_summary(chosen)
    raise Exit(EXIT_STATUS[chosen.verdict])


def _plan(
    context: Context,
    suite: str,
    names: list[str] | None,
    repo: Path | None,
    models: list[str],
    repeats: int,
    **flags: bool,
) -> "Plan":
    from runner.batch.preparing import check_models
    from runner.batch.suite import read_suite
    from runner.batch.trials import new_plan
    from runner.request import Request

    template = Request(repo=repo, flags=options.flags(context) | flags)
    name = os.path.realpath(suite) if Path(suite).exists() else suite
    plan = new_plan(name, read_suite(suite, names or ()), template, models, repeats)
    if not context.params.get("cluster"):  # There, the keys are the workers' own.
        check_models(plan)
    return plan
