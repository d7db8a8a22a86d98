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
    budget: Annotated[float, Option(metavar="USD", help="For all the runs together.")] = 20,
    max_runs: Annotated[int, Option(metavar="N", min=1, help="For the whole watch.")] = 100,
    tries: Annotated[int, Option(metavar="N", min=1, help="Runs to spend on one failure.")] = 2,
    repo: options.RepoPath = None,
    config: options.Config = None,
    model: options.Model = None,
    sandbox: options.Sandbox = None,
    max_turns: options.MaxTurns = None,
    max_cost: options.MaxCost = None,
    grants: options.Grants = None,
) -> None:
    """Run a task again and again: by the clock, or on each new commit of a branch.

    Example: runner watch "Make the checks pass" --branch main --when-red
    """
    from runner.watch import watch_task

    watch_task(context, task)
