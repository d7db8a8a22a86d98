"""What a tool's module offers, and what it is given."""

import posixpath
import re
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from runner.environment.command import Call
from runner.evaluator.observation import Case, Finding, Outcome, Patch
from runner.task.contract import Check
from runner.workspace.tree import Tree
from sandboxes.protocol import WORKSPACE, Output, Sandbox

MAX_REPORT = 64 * 2**20
MAX_DETAIL = 1200
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


@dataclass(frozen=True)
class Job:
    """One tool's part in one run of a check."""

    sandbox: Sandbox
    check: Check
    tree: Tree
    call: Call | None
    """Where the command names the tool. None when it may hide in a wrapper, such as `make test`."""
    scratch: str
    """A new folder outside the workspace, with a name that nobody can foresee."""
    only: Collection[str] | None = None
    """The ids of the tests that matter. Running more is allowed."""

    @property
    def folder(self) -> str:
        return self.call.folder if self.call else self.check.folder

    def read(self, name: str) -> bytes | None:
        """A file in the scratch folder, unless it is missing, a link or too large."""
        return self.sandbox.read(posixpath.normpath(f"{self.scratch}/{name}"), limit=MAX_REPORT)

    def path(self, reported: str) -> str:
        """From the repo's root, for a path or file URL as the tool wrote it. One outside stays absolute."""
        full = posixpath.normpath(posixpath.join(WORKSPACE, self.folder, reported.removeprefix("file://")))
        return full.removeprefix(f"{WORKSPACE}/")

    def deadline(self, output: Output) -> float:
        """When the check's time ends, on the monotonic clock, for a reader that runs some tests again."""
        return time.monotonic() + self.check.timeout - output.seconds

    def files(self, reported: Iterable[str]) -> frozenset[str]:
        """Those of the paths that are the tree's."""
        return frozenset(path for path in map(self.path, reported) if path in self.tree)


@dataclass(frozen=True)
class Launch:
    """How to run the command so that the tool leaves a report."""

    text: str | None = None
    """In place of the call's text, such as `f"{job.call.text} --json"`."""
    env: Mapping[str, str] = field(default_factory=dict)
    prepend: Mapping[str, str] = field(default_factory=dict)
    """Put before what a variable holds already: with a colon if its name ends in PATH, else a space."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """By name in the scratch folder. The folder exists whether or not there are any."""
    before: str = ""
    """Shell commands to run first."""


@dataclass(frozen=True)
class Reading:
    """The tool's part of an `Observation`."""

    tests: dict[str, Case] | None = None
    findings: tuple[Finding, ...] | None = None
    examined: frozenset[str] | None = None
    distrust: str | None = None
    patched: frozenset[Patch] = frozenset()
    output: str | None = None
    """What to show in place of an output that the launch made unfit for people."""


class Tool(Protocol):
    """A module, listed in `table.TOOLS`."""

    def launch(self, job: Job) -> Launch:
        """Without a call, only what is harmless to a command that never runs this tool."""

    def read(self, job: Job, output: Output) -> Reading | None:
        """None when there is no sign that the tool ran; after a call, that is a missing report.
        The output is whole up to `MAX_REPORT`, and has no colours."""


def seconds_per_test(timeout: float) -> float:
    """The seconds that one test may take: 45 of the default 900, and never under 30 or half."""
    return max(timeout / 20, min(30, timeout / 2))


def merged(readings: Sequence[Reading]) -> Reading:
    # Two calls of a tool that is read from the output give the same reading.
    distinct = [reading for index, reading in enumerate(readings) if reading not in readings[:index]]
    if len(distinct) == 1:
        return distinct[0]
    suites = [reading.tests for reading in distinct if reading.tests is not None]
    findings = [reading.findings for reading in distinct if reading.findings is not None]
    examined = [reading.examined for reading in distinct if reading.examined is not None]
    tests: dict[str, Case] = {}
    for test, case in (pair for suite in suites for pair in suite.items()):
        add_case(tests, test, case)
    return Reading(
        tests if suites else None,
        sum(findings, ()) if findings else None,
        frozenset().union(*examined) if examined else None,
        next((reading.distrust for reading in distinct if reading.distrust), None),
        frozenset().union(*(reading.patched for reading in distinct)),
        next((reading.output for reading in distinct if reading.output is not None), None),
    )


def case_in(path: str | None, outcome: Outcome, detail: str, line: int | None = None) -> Case:
    """Without a `line`, it is the first that the detail gives for the file."""
    place = path and detail and re.search(rf"\b{re.escape(posixpath.basename(path))}:(\d{{1,9}})", detail)
    line = line or (int(place[1]) if place else None)
    return Case(outcome=outcome, path=path, line=line, detail=shorten(plain(detail).strip()))


def add_case(tests: dict[str, Case], test: str, case: Case) -> None:
    """Of several results under one id, a failure stands, and then a pass."""
    rank = ("skipped", "passed", "failed").index
    if test not in tests or rank(case.outcome) > rank(tests[test].outcome):
        tests[test] = case


def plain(text: str) -> str:
    """Without terminal colours."""
    return _ESCAPES.sub("", text)


def shorten(text: str, limit: int = MAX_DETAIL) -> str:
    """Head and tail."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[...]\n{text[-(limit // 2 - 7) :]}"
