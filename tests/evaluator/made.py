"""Trees, contracts and observations made in memory, for the parts of the evaluator that are pure."""

from pathlib import Path
from textwrap import dedent

from runner.evaluator.diff import Diff
from runner.evaluator.observation import Case, Finding, Observation
from runner.evaluator.rules.sides import Edits, Sides
from runner.evaluator.rules.verdict import decide
from runner.task.contract import Check, Contract, Limits
from runner.workspace.tree import FILE, LINK, Change, Entry, Tree

TESTS = Check(name="tests", kind="tests", command="pytest")
LINT = Check(name="lint", kind="lint", command="ruff check")
CRITERION = Check(name="criterion", kind="acceptance", command="pytest tests/a.py")
OUTCOMES = {".": "passed", "F": "failed", "s": "skipped"}
LIMITS = Limits(turns=1, cost_usd=1, seconds=1, action_seconds=1, stalled_attempts=1)


def tree(files):
    """A value that starts with `-> ` is a link."""
    entries = {
        path: Entry(LINK, text[3:]) if text.startswith("-> ") else Entry(FILE, dedent(text))
        for path, text in files.items()
        if text is not None
    }
    return Tree(str(sorted(entries.items())), entries, str.encode)


def diff(base, changes):
    old, new = tree(base), tree(base | changes)
    return Diff(old, new, [Change(it if it in old else None, it if it in new else None) for it in changes])


def contract(checks, **more):
    return Contract(
        title="", goal="", repo=Path(), base="", start="", checks=tuple(checks), limits=LIMITS, **more
    )


def suite(outcomes, path="tests/a.py", **more):
    """From a string such as "..F s", in which a space is a missing test, or from a dict by id."""
    if isinstance(outcomes, str):
        names = (f"{path}::test_{chr(97 + index)}" for index in range(len(outcomes)))
        outcomes = {name: mark for name, mark in zip(names, outcomes, strict=True) if mark != " "}
    tests = {
        test: Case(
            outcome=OUTCOMES[mark], path=test.partition("::")[0], detail="assert 1 == 2" * (mark == "F")
        )
        for test, mark in outcomes.items()
    }
    return Observation(
        **{"status": int("F" in outcomes.values()), "seconds": 0, "output": "", "tests": tests, **more}
    )


def findings(*rows, **more):
    found = tuple(
        Finding(path=path, line=line, rule=rule, message=f"see line {line}") for path, line, rule in rows
    )
    return Observation(status=int(bool(rows)), seconds=0, output="", findings=found, **more)


def plain(status, **more):
    return Observation(**{"status": status, "seconds": 0, "output": "", **more})


def edits(*tests, **more):
    """The source was changed, and so were these existing test files."""
    files = frozenset(tests)
    return Edits(**{"changed": files | {"a.py"}, "harness": files, "tests": files, **more})


def judge(*observed, edited=None, required=(), **terms):
    return decide(contract([it.check for it in observed], **terms), observed, edited or edits(), (), required)


FIXED = Sides(
    Check(name="more", kind="tests", command="more"), suite("F", "tests/z.py"), suite(".", "tests/z.py")
)
"""Evidence, for cases that are about something else."""
