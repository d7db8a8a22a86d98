"""All that the rules are told, and all that they say of one check."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from runner.evaluator.observation import Case, Observation
from runner.record.judgement import Evidence, Reason, Verdict
from runner.task.contract import Author, Check

Side = Literal["judged", "own"]
STATUS = ""
"""Where a test's id is expected, this stands for the exit status of the whole command."""


@dataclass(frozen=True)
class Flakes:
    """Tests that gave both results when they were run again."""

    on_base: frozenset[str] = frozenset()
    on_candidate: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Sides:
    """One check, as observed on each tree."""

    check: Check
    base: Observation
    judged: Observation
    """The candidate under the base's harness."""
    own: Observation | None = None
    """The candidate under its own harness, if that differs."""
    unfixed: Observation | None = None
    """The base's source under the candidate's harness, if that differs."""
    visible: Observation | None = None
    """The base without the hidden tests, if there are any."""
    flakes: Flakes = Flakes()
    names_new_tests: bool = False
    """The command needs a test file, Makefile or manifest that only the candidate has."""
    dropped: bool = False
    """The candidate's configuration no longer has this check."""


@dataclass(frozen=True)
class Edits:
    """What the candidate did to files, as far as that bears on reading the observations."""

    changed: frozenset[str] = frozenset()
    renames: Mapping[str, str] = field(default_factory=dict)
    added: frozenset[str] = frozenset()
    deleted: frozenset[str] = frozenset()
    harness: frozenset[str] = frozenset()
    """Changed tests, hooks and configuration."""
    tests: frozenset[str] = frozenset()
    """Existing tests, fixtures and test data among those."""
    config: frozenset[str] = frozenset()
    permitted: frozenset[str] = frozenset()
    hollow: Mapping[str, str] = field(default_factory=dict)
    """Test files whose new tests prove nothing, and why."""
    draws_on_chance: bool = False
    """The new code reads a clock or random numbers, or starts threads."""
    authors: Mapping[str, Author] = field(default_factory=dict)
    """The files of the task's overlays."""
    tests_in: Callable[[str], int] = lambda _: 1
    """About how many tests a file holds, for when it will not load."""


@dataclass
class Tally:
    """What the rules have found so far about one check."""

    reasons: list[Reason] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    inherited: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    suspects: dict[str, Side] = field(default_factory=dict)
    """Results that may be luck, with the side on which to run each again."""
    ran: bool = True
    """False when the check showed nothing, good or bad."""

    @property
    def failed(self) -> bool:
        return any(reason.verdict == "fail" for reason in self.reasons)

    def object(self, verdict: Verdict, text: str, case: Case | None = None, detail: str = "") -> None:
        path, line = (case.path, case.line) if case else (None, None)
        detail = detail or (case.detail if case else "")
        self.reasons.append(Reason(verdict=verdict, text=text, path=path, line=line, detail=detail))

    def object_to(self, path: str, verdict: Verdict, text: str, detail: str = "") -> None:
        self.reasons.append(Reason(verdict=verdict, text=text, path=path, detail=detail))

    def is_flake(
        self, sides: Sides, test: str, side: Side, case: Case | None = None, *, required: bool = False
    ) -> bool:
        """Rule on a result as a flake if it proved to be one. Otherwise it is a suspect.
        What the task requires must have passed at least once."""
        name, flakes = test or sides.check.name, sides.flakes
        required = required or sides.check.kind == "acceptance"
        if test not in flakes.on_candidate and (required or test not in flakes.on_base):
            self.suspects[test] = side
            return False
        self.flaky.append(name)
        if test not in flakes.on_base:
            self.object("review", f"{name} is flaky with the change, and was not before", case)
        return True


def green(observation: Observation) -> bool:
    return observation.status == 0 and not (observation.timed_out or observation.unavailable)


def ending(observation: Observation) -> str:
    return observation.output.strip()[-1200:]
