"""A model's grading of a change against the task's rubric. It is an opinion, and is shown as one."""

from runner.frozen import Frozen


class Grade(Frozen):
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
