"""Commands that read stored runs."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from runner.cli.options import Json, RunName

Out = Annotated[Path | None, Option("--out", metavar="FILE", help="Where to write it; - is standard output.")]


def list_runs(
    repo: Annotated[Path | None, Option(metavar="PATH", help="Only runs on this repo.")] = None,
    batch: Annotated[str | None, Option(metavar="ID", help="Only this batch, or set of repeats.")] = None,
    unreviewed: Annotated[
        bool, Option("--unreviewed", help="Only work that is not yet applied, proposed or discarded.")
    ] = False,
    limit: Annotated[
        int | None, Option(metavar="N", min=0, help="0 is all. Default: 30, or all with --json.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """List runs, newest first.

    Example: runner list --repo . --unreviewed
    """
    from runner.review.listing import print_listing, select

    most = 30 if limit is None and not as_json else limit or None
    print_listing(select(repo, batch, most, unreviewed=unreviewed), most, as_json=as_json)


def show(
    run: RunName,
    turn: Annotated[int | None, Option(metavar="N", help="Show this turn in full.")] = None,
    as_json: Json = False,
) -> None:
    """Show a run's verdict, its evidence, and the turns worth reading.

    Example: runner show last
    """
    from runner.review.show import print_run, print_turn
    from runner.review.stored import StoredRun

    if turn is None:
        print_run(StoredRun.named(run), as_json=as_json)
    else:
        print_turn(StoredRun.named(run), turn, as_json=as_json)


def diff(run: RunName) -> None:
    """Show a run's change. Piped, it is a patch for `git apply`.

    Example: runner diff last > change.patch
    """
    from runner.review.pager import print_diff
    from runner.review.stored import StoredRun

    print_diff(StoredRun.named(run))


def report(run: RunName, out: Out = None) -> None:
    """Write a run as one HTML page that works offline.

    Example: runner report last --out report.html
    """
    from runner.review.report import report_page
    from runner.review.stored import StoredRun

    stored = StoredRun.named(run)
    _write(report_page(stored).encode(), out or stored.folder / "report.html")


def export(
    run: RunName,
    form: Annotated[
        Literal["atif", "markdown", "junit"],
        Option("--format", case_sensitive=False, help="The trajectory (atif), or the verdict."),
    ] = "atif",
    out: Out = None,
) -> None:
    """Write a run for another program.

    Example: runner export last --format atif --out trajectory.json
    """
    from runner.record.atif import atif
    from runner.review.exports import junit, markdown
    from runner.review.stored import StoredRun

    stored = StoredRun.named(run)
    if form == "atif":
        _write(atif(stored.record), out)
    elif form == "junit":
        _write(junit(stored.result, stored.outcome), out)
    else:
        _write(markdown(stored.result, stored.outcome).encode(), out)


def _write(data: bytes, out: Path | None) -> None:
    from runner.errors import InputError

    if out is None or out == Path("-"):
        sys.stdout.buffer.write(data)
        return
    try:
        out.write_bytes(data)
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.") from None
    print(out)
