"""A run turn by turn, and which turns are worth a reviewer's minute."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from runner.evaluator.harness.names import HOOKS, TEST_FILES
from runner.record import events
from runner.record.log import Record
from runner.review.text import one_line, some

_TEST_FOLDERS = {"test", "tests", "__tests__"}


class Flag(NamedTuple):
    kind: str
    text: str
    tone: str = "warning"


@dataclass
class Step:
    """One turn, with all that came of it."""

    turn: events.Turn
    before: str
    """The tree that it started on."""
    after: str
    changed: list[str] = field(default_factory=list)
    actions: list[events.Action] = field(default_factory=list)
    gates: list[events.Gated] = field(default_factory=list)
    attempts: list[events.Attempt] = field(default_factory=list)
    told: list[str] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)

    @property
    def words(self) -> str:
        return self.turn.said("text")

    @property
    def thinking(self) -> str:
        return self.turn.said("thinking")

    @property
    def seconds(self) -> float:
        return self.turn.seconds + sum(action.seconds for action in self.actions)

    @property
    def headline(self) -> str:
        rows = [row for action in self.actions for row in action.code.splitlines() if row.strip()]
        code = " ↵ ".join([row for row in rows if not row.startswith(("import ", "from "))] or rows)
        return one_line((self.words or code or self.thinking or "(nothing usable)")[:1000], 140)


def steps_of(record: Record) -> list[Step]:
    steps: dict[int, Step] = {}
    tree = record.all(events.Started)[0].contract.start
    for event in record.events:
        match event:
            case events.Turn():
                steps[event.number] = Step(event, tree, tree)
            case events.Snapshot():
                tree = event.tree
                if step := steps.get(event.turn):
                    step.after = tree
                    step.changed += event.paths
                    for later in range(event.turn + 1, len(steps) + 1):  # It may land after the next reply.
                        steps[later].before = steps[later].after = tree
            case events.Action() if event.turn in steps:
                steps[event.turn].actions.append(event)
            case events.Gated() if event.turn in steps:
                steps[event.turn].gates.append(event)
            case events.Attempt() if event.turn in steps:
                steps[event.turn].attempts.append(event)
            case events.Told() if steps:
                next(reversed(steps.values())).told.append(event.text)
    undone = _undone(list(steps.values()), record.last(events.Saved))
    for number, step in steps.items():
        step.flags = [*_flags(step), *undone.get(number, ())]
    return list(steps.values())


def _flags(step: Step) -> Iterator[Flag]:
    for action in step.actions:
        if action.failed:
            yield Flag("error", one_line(action.output.strip().rpartition("\n")[2], 160), "bad")
    quiet = not (step.changed or step.attempts or step.gates)  # An edit or a submit has nothing to print.
    if quiet and any(action.empty and not action.failed for action in step.actions):
        yield Flag("empty result", step.headline)
    if edited := [path for path in step.changed if _is_test(path)]:
        yield Flag("edited tests", some(edited, 3))
    for gate in step.gates:
        yield Flag("gate allowed" if gate.allowed else "gate denied", gate.name)
    for judgement in (attempt.recorded for attempt in step.attempts):
        if judgement.verdict != "pass":
            why = one_line(str(next(iter(judgement.reasons), "")), 160)
            yield Flag(
                f"judged {judgement.verdict}", why, "warning" if judgement.verdict == "review" else "bad"
            )


def _is_test(path: str) -> bool:
    return bool(_TEST_FOLDERS & set(path.split("/"))) or TEST_FILES.match_file(path) or HOOKS.match_file(path)


def _undone(steps: list[Step], saved: events.Saved | None) -> dict[int, list[Flag]]:
    """The turns that took the files back to an earlier state, or one file back to the base's."""
    found: dict[int, list[Flag]] = {}
    left_by: dict[str, int] = {}
    for step in (step for step in steps if step.changed):
        left_by.setdefault(step.before, step.turn.number)
        if step.after in left_by:
            found[step.turn.number] = [Flag("undid work", f"back to before turn {left_by[step.after]}")]
    kept = {file.path for file in saved.files} if saved else set()
    touched: dict[str, list[int]] = {}
    for step in steps:
        for path in step.changed:
            touched.setdefault(path, []).append(step.turn.number)
    for path, (*earlier, last) in touched.items():
        if saved and earlier and path not in kept:
            found.setdefault(last, [Flag("undid work", f"nothing is left of turn {earlier[0]}'s {path}")])
    return found
