"""The command that starts runs by the clock, or on new commits."""

from typing import Annotated

from typer import Context, Option

from runner.cli import options


def watch(
    context: Context,
    task: options.TaskText,
    every: Annotated[
        str | None, Option(metavar="TIME", help="How often to run, such as 30m; with --branch, to look.")
    ] = None,
    branch: Annotated[
        str | None, Option(metavar="NAME", help="Run on each new commit of this branch.")
    ] = None,
    when_red: Annotated[bool, Option("--when-red", help="Only when that commit's checks fail.")] = False,
    budget: Annotated[float, Option(metavar="USD", min=0.01, help="For all the runs together.")] = 20,
    max_runs: Annotated[int, Option(metavar="N", min=1, help="For the whole watch.")] = 100,
    tries: Annotated[int, Option(metavar="N", min=1, help="Runs to spend on one failure.")] = 2,
    repo: options.RepoPath = None,
    config: options.Config = None,
    model: options.Model = None,
    sandbox: options.Sandbox = None,
    max_turns: options.MaxTurns = None,
    max_cost: options.MaxCost = None,
    evidence: options.Evidence = None,
    grants: options.Grants = None,
) -> None:
    """Run a task by the clock, or on each new commit of a branch.

    Example: runner watch "Make the checks pass" --branch main --when-red
    """
    from runner.cli.terminal import terminal_host
    from runner.errors import InputError
    from runner.record.result import Result
    from runner.request import Request
    from runner.review.screen import note
    from runner.review.summary import print_summary
    from runner.run import run
    from runner.task.reading import read_task
    from runner.watch import Watch, interval, keep_watch

    if not (every or branch):
        raise InputError("Say when to run: --every 30m, or --branch main for each new commit.")

    def fire(request: Request) -> Result:
        with terminal_host(stderr=False) as host:
            result = run(request, host)
        print_summary(result)
        return result

    request = Request(task=read_task(task), repo=repo, config=config, flags=options.flags(context))
    terms = Watch(request, interval(every or "5s"), branch, when_red, budget, max_runs, tries)
    when = f"each new commit of {branch}" if branch else f"every {every}"
    note(f"Watching: {when}, for at most ${budget:g} and {max_runs} runs. Ctrl-C ends it.")
    note(keep_watch(terms, fire, note))
