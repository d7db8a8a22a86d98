"""How the agent got there: the task's assertions on that, and each error with the change that followed."""

from collections.abc import Iterator, Sequence

from pathspec import GitIgnoreSpec

from runner.frozen import Frozen
from runner.record.events import Action, Attempt, Event, Gated, Snapshot, Turn
from runner.task.contract import Trajectory


class Breach(Frozen):
    text: str
    final: bool = False
    """It fails the final verdict too, and not only the first attempt."""


class Recovery(Frozen):
    turn: int
    error: str
    changed_in: int | None = None
    """The next turn that changed files."""
    changed: tuple[str, ...] = ()


def breaches(wanted: Trajectory, events: Sequence[Event]) -> Iterator[Breach]:
    failed = [event.turn for event in events if isinstance(event, Action) and event.failed]
    if wanted.no_failed_action and failed:
        yield Breach(text=f"The task allows no failed action, and one failed in turn {failed[0]}.")
    turns = sum(isinstance(event, Turn) for event in events)
    if wanted.max_turns is not None and turns > wanted.max_turns:
        yield Breach(text=f"The task allows {wanted.max_turns} turns, and the run took {turns}.")

    calls = [event for event in events if isinstance(event, Gated)]
    for name in wanted.must_call:
        if not any(call.name == name and call.allowed for call in calls):
            yield Breach(text=f"{name} had to be called, and was not.")
    for name in wanted.must_not_call:
        if call := next((call for call in calls if call.name == name), None):
            yield Breach(text=f"{name} must not be called, and was in turn {call.turn}.", final=True)

    frozen = GitIgnoreSpec.from_lines(wanted.never_modified)
    snapshots = [event for event in reversed(events) if isinstance(event, Snapshot)]
    modified = {path: shot.turn for shot in snapshots for path in shot.paths if frozen.match_file(path)}
    for path, turn in sorted(modified.items()):
        yield Breach(text=f"{path} must never be modified, and was in turn {turn}.", final=True)


def recoveries(events: Sequence[Event]) -> list[Recovery]:
    found: list[Recovery] = []
    unanswered: list[tuple[int, str]] = []
    for event in events:
        if isinstance(event, Action) and event.failed:
            unanswered.append((event.turn, event.output.strip().rpartition("\n")[2][:300]))
        elif isinstance(event, Attempt) and event.visible.verdict == "fail":
            unanswered.append((event.turn, f"attempt failed: {next(iter(event.visible.reasons), '')}"))
        elif isinstance(event, Snapshot):
            earlier = [(turn, error) for turn, error in unanswered if turn < event.turn]
            found += [
                Recovery(turn=t, error=e, changed_in=event.turn, changed=event.paths[:20]) for t, e in earlier
            ]
            unanswered = unanswered[len(earlier) :]
    return found + [Recovery(turn=turn, error=error) for turn, error in unanswered]
