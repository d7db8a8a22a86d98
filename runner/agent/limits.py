"""What ends the agent's work without its consent: turns, cost, time and the user."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from runner.errors import RunError
from runner.record.events import Consulted, Stop, Turn
from runner.task.contract import Limits

T = TypeVar("T")
POLL_SECONDS = 0.1


class Halt(RunError):
    """Ends the work from wherever the cause is found."""

    def __init__(self, stop: Stop, detail: str = "") -> None:
        super().__init__(detail)
        self.stop, self.detail = stop, detail


class Clock:
    """Every wait goes through here, so that the time limit and an interrupt end it."""

    def __init__(self, seconds: float = math.inf, stop: threading.Event | None = None) -> None:
        self._seconds, self._stop = seconds, stop or threading.Event()
        self._deadline = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self._deadline - time.monotonic()

    def check(self) -> None:
        if self._stop.is_set():
            raise Halt("interrupted")
        if self.left <= 0:
            raise Halt("timeout", f"The time limit of {self._seconds:g} s was reached.")

    def sleep(self, seconds: float) -> None:
        if seconds > 0:
            self._stop.wait(min(seconds, self.left))
        self.check()

    def wait_for(self, work: Callable[[], T]) -> T:
        """`work` runs in a thread of its own, which is left behind if the wait is ended."""
        future: Future[T] = Future()

        def settle() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=settle, daemon=True).start()
        while not wait([future], POLL_SECONDS).done:
            self.check()
        return future.result()


class Budget:
    def __init__(self, limits: Limits) -> None:
        self._limits, self._turns, self._cost = limits, 0, 0.0

    def spend(self, call: Turn | Consulted) -> None:
        self._turns += isinstance(call, Turn)
        self._cost += call.cost_usd or 0

    def check(self) -> None:
        if self._cost >= self._limits.cost_usd:
            raise Halt("max_cost", f"${self._cost:.4g} was spent; the limit is ${self._limits.cost_usd:g}.")
        if self._turns >= self._limits.turns:
            raise Halt("max_turns", f"The limit of {self._limits.turns} turns was reached.")
