"""Commands that act on a run's work."""

from typing import Annotated

from typer import Argument, Context, Exit, Option

from runner.cli import options
from runner.cli.options import RunName


def apply(
    run: RunName,
    force: Annotated[bool, Option("--force", help="Apply it whatever the verdict.")] = False,
) -> None:
    """Put a run's work on the branch that its repo has checked out.

    If that branch has moved, the merged files are judged first. On a conflict or with uncommitted
    changes, nothing changes.

    Example: runner apply last
    """
    from runner.review.apply import apply_run
    from runner.review.stored import StoredRun

    raise Exit(apply_run(StoredRun.named(run), force=force))


def pr(
    run: RunName,
    remote: Annotated[str, Option(metavar="NAME", help="The remote to push to.")] = "origin",
    base: Annotated[
        str | None, Option(metavar="BRANCH", help="Default: the remote's default branch.")
    ] = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Push a run's branch and open a pull request, through gh.

    It carries the verdict, and is a draft unless the verdict is pass.

    Example: runner pr last
    """
    from runner.review.pull_request import open_pull_request
    from runner.review.stored import StoredRun

    open_pull_request(StoredRun.named(run), remote, base, ask=not yes)


def shell(
    context: Context, run: RunName, sandbox: options.Sandbox = None, grants: options.Grants = None
) -> None:
    """Open a shell in a fresh sandbox on a run's files. What you change there is thrown away.

    Example: runner shell last
    """
    from runner.review.shell import open_shell
    from runner.review.stored import StoredRun

    raise Exit(open_shell(StoredRun.named(run), options.flags(context)))


def discard(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Each an id, a prefix of one, or last.")],
) -> None:
    """Delete runs and their branches. A branch that holds commits of yours stays.

    Example: runner discard 3fa9 last
    """
    from runner.review.tidy import discard_runs

    discard_runs(runs)


def clean(
    older_than: Annotated[
        float | None, Option(metavar="DAYS", min=0, help="Also discard every run that is this old.")
    ] = None,
    caches: Annotated[bool, Option("--caches", help="Also remove cached environments not in use.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Remove killed runs' leftovers and merged runs' branches.

    Live runs and commits of yours stay. So does unmerged work, unless it is --older-than.

    Example: runner clean --older-than 30
    """
    from runner.review.tidy import clean_up

    clean_up(older_than, caches=caches, dry_run=dry_run)
