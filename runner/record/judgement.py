"""What is said of one tree: the evaluator's judgement, the tests' strength, and a model's grades."""

from typing import Literal

from runner.frozen import Frozen
from runner.task.contract import Author, Kind

Verdict = Literal["pass", "review", "error", "fail"]
Status = Literal["pass", "fail", "inherited", "absent", "error"]

WORST_FIRST: tuple[Verdict, ...] = ("fail", "error", "review", "pass")


class Reason(Frozen):
    verdict: Verdict
    """The best verdict that this reason leaves possible."""
    text: str
    """One line."""
    path: str | None = None
    line: int | None = None
    detail: str = ""
    """The assertion, the finding or the end of the output."""

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.text}" if place else self.text


class CheckResult(Frozen):
    name: str
    kind: Kind
    status: Status
    command: str = ""
    base: str = ""
    """In a few words, such as "212 passed, 3 failed" or "6 findings"."""
    candidate: str = ""
    seconds: float = 0
    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    inherited: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()


class Evidence(Frozen):
    """A test or criterion that is red on the base and green on the candidate."""

    name: str
    author: Author


class Judgement(Frozen):
    verdict: Verdict
    reasons: tuple[Reason, ...] = ()
    """Worst first."""
    checks: tuple[CheckResult, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    shown: tuple[str, ...] = ()
    """What was shown, in a few plain lines."""


class Mutant(Frozen):
    path: str
    line: int
    before: str
    after: str


class Strength(Frozen):
    """How much a green is worth. It informs and never blocks. None means not measured."""

    untested: dict[str, tuple[int, ...]] | None = None
    """Changed lines that no test runs, by file."""
    unmeasured: tuple[str, ...] = ()
    """Changed source files whose lines could not be measured."""
    survivors: tuple[Mutant, ...] | None = None
    mutants: int = 0


class Grade(Frozen):
    """A model's grading of a change against a line of the task's rubric. It is shown as an opinion."""

    criterion: str
    met: bool
    finding: str
    suggestion: str = ""
    path: str | None = None
    line: int | None = None
    turn: int | None = None

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}: " if self.path else f"turn {self.turn}: " if self.turn else ""
        advice = f" Suggestion: {self.suggestion}" if self.suggestion else ""
        verdict = "meets" if self.met else "does not meet"
        return f'{place}in a model\'s opinion this {verdict} "{self.criterion}". {self.finding}{advice}'
