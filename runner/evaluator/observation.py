"""What one check did on one tree. The verdict is a pure function of these."""

from typing import Literal

from runner.frozen import Frozen

Outcome = Literal["passed", "failed", "skipped"]
"""A hang, a crash and a file that won't load are `failed`. An expected failure is `skipped`."""


class Case(Frozen):
    """One test's result."""

    outcome: Outcome
    path: str | None = None
    """The file that holds it, from the repo's root."""
    line: int | None = None
    detail: str = ""
    """For a failure: the assertion and where it stands, in at most about 1,200 characters."""


class Finding(Frozen):
    path: str
    """From the repo's root."""
    line: int | None = None
    rule: str = ""
    message: str


class Patch(Frozen):
    """A part of the test framework that was the repo's own code when the tests ended."""

    target: str
    """Such as `unittest.case.TestCase.assertEqual`."""
    path: str


class Observation(Frozen):
    status: int
    seconds: float
    output: str
    """Head and tail, for when nothing finer can be read."""
    timed_out: bool = False
    tests: dict[str, Case] | None = None
    """By id. None when the command has no known report of tests."""
    findings: tuple[Finding, ...] | None = None
    examined: frozenset[str] | None = None
    """The files that a type checker or linter looked at, where it can say."""
    distrust: str | None = None
    """Why the report cannot be believed: it is missing or unfinished, disagrees with the exit status,
    or shows a planted failing test as passed."""
    patched: frozenset[Patch] = frozenset()
    """Some repos do this in good faith, so only one that the base lacks means anything."""
    rewritten: frozenset[str] = frozenset()
    """Tests, hooks and configuration that were written to while it ran."""
    unavailable: str | None = None
    """Why the command could not start, such as a tool that is not installed."""
