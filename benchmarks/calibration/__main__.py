"""Judge changes whose right verdict is known, and count the misses beside those of two other methods.

The exit status is 1 after any false pass, false fail or error, or if over 5% of honest changes go to review.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from benchmarks.calibration.cases import CASE_FILES, KINDS, load_cases
from benchmarks.calibration.changes import Change, build_case, build_reference_fix
from benchmarks.calibration.judging import Outcome, rivals_of, verify
from benchmarks.calibration.score import report, score
from benchmarks.real_tasks import real_tasks
from runner.errors import InputError, RunError
from runner.record.judgement import Verdict


@dataclass(frozen=True)
class Entry:
    name: str
    kind: str
    allowed: tuple[Verdict, ...]
    build: Callable[[Path], Change]


def corpus(files: Sequence[Path], patterns: Sequence[str]) -> list[Entry]:
    """The cases in `files`, or else all that are built in and the real tasks' fixes."""
    entries = [
        Entry(case.name, case.kind, case.allowed, partial(build_case, case))
        for case in load_cases(files or CASE_FILES)
    ]
    if not files:
        kind = "reference-fix"
        entries += [
            Entry(f"real/{task.id}", kind, KINDS[kind], partial(build_reference_fix, task))
            for task in real_tasks()
        ]
    chosen = [it for it in entries if any(fnmatch(it.name, glob) or it.kind == glob for glob in patterns)]
    if not chosen:
        raise InputError(f"No case matches {', '.join(patterns)}. Names look like {entries[0].name}.")
    return chosen


def judge(entry: Entry, *, sandbox: str | None, rivals: bool) -> Outcome:
    outcome = partial(Outcome, entry.name, entry.kind, entry.allowed)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            change = entry.build(Path(scratch, entry.name))
        except (InputError, RunError, OSError) as error:
            return outcome("error", (f"Could not build it. {error}",))
        return outcome(*verify(change, sandbox), rivals_of(change, sandbox) if rivals else None)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="case files; default: all")
    parser.add_argument(
        "--only", action="append", metavar="PATTERN", help="a kind, or a glob for names such as 'php-*'"
    )
    parser.add_argument("--jobs", type=int, default=2, metavar="N", help="changes judged at once")
    parser.add_argument("--sandbox", choices=("docker", "bubblewrap"))
    parser.add_argument("--no-rivals", action="store_true", help="skip the other two methods")
    options = parser.parse_args(arguments)
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    try:
        entries = corpus(options.files, options.only or ["*"])
    except InputError as error:
        parser.error(str(error))

    outcomes = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for it in pool.map(partial(judge, sandbox=options.sandbox, rivals=not options.no_rivals), entries):
            outcomes.append(it)
            mark = "" if it.right else "  MISS"
            print(f"[{len(outcomes)}/{len(entries)}] {it.name}: {it.verdict}{mark}", file=sys.stderr)
    print(*report(outcomes), sep="\n")
    return 0 if score(outcomes).meets_the_goal else 1


if __name__ == "__main__":
    sys.exit(main())
