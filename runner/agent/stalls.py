"""Noticing that the agent goes round in circles: the same code, the same output, and no change in files."""

import re
import time
from collections import deque
from collections.abc import Callable, Sequence

from runner.agent.limits import Halt
from runner.agent.output import OUTPUTS
from runner.agent.snapshots import Snapshots
from runner.record.events import Action

REPEATS = 3
POLLING_SECONDS = 900
"""How long an agent that is waiting for something may keep getting the same answer."""
_LONGEST_CYCLE = 3
_NOISE = re.compile(rf"\b\d+\.\d+ ?m?s\b|\b0x[0-9a-f]{{8,}}|{OUTPUTS}/\d+")


class Stalls:
    def __init__(self, snapshots: Snapshots, has_background_work: Callable[[], bool]) -> None:
        self._snapshots, self._has_background_work = snapshots, has_background_work
        self._recent: deque[tuple[tuple[str, str], ...]] = deque(maxlen=_LONGEST_CYCLE * REPEATS)
        self._since = 0.0

    def clear(self) -> None:
        self._recent.clear()

    def check(self, actions: Sequence[Action]) -> bool:
        """Raises at a stall, and returns True one turn before it."""
        turn = tuple((action.code, _NOISE.sub("", action.output)) for action in actions)
        self._recent.appendleft(turn)
        times, length = repeats(list(self._recent))
        if times > 1 and self._snapshots.changed_in > actions[0].turn - (times - 1) * length:
            self._recent.clear()
            return self.check(actions)
        if times == 1:
            self._since = time.monotonic()
            return False
        if time.monotonic() - self._since < POLLING_SECONDS and self._is_waiting(length):
            return False
        if times >= REPEATS:
            raise Halt("stalled", f"The same action gave the same result {times} times, and changed no file.")
        return length == 1

    def _is_waiting(self, turns: int) -> bool:
        codes = (code for turn in list(self._recent)[:turns] for code, _ in turn)
        return any(re.search(r"\bsleep\b", code) for code in codes) or self._has_background_work()


def repeats(newest_first: Sequence[object]) -> tuple[int, int]:
    """How many times running the latest cycle has come, and its length."""

    def times(length: int) -> int:
        cycles = [newest_first[start : start + length] for start in range(0, len(newest_first), length)]
        return next((count for count, cycle in enumerate(cycles) if cycle != cycles[0]), len(cycles))

    length = max(range(1, _LONGEST_CYCLE + 1), key=times)
    return times(length), length
