"""Ends the sandbox when time is up, the user says so, or the host's disk is nearly full."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from runner.agent.limits import POLL_SECONDS, Clock, Halt

RESERVE = 512 * 2**20
"""What is left of the host's disk for saving the work."""


class Watchdog:
    def __init__(self, clock: Clock, folder: Path, kill: Callable[[], None]) -> None:
        self._clock, self._folder, self._kill = clock, folder, kill
        self._reserve = min(RESERVE, shutil.disk_usage(folder).free // 2)
        self._halt: Halt | None = None

    def check(self) -> None:
        """Raises why the sandbox was ended, or why it is about to be."""
        if self._halt:
            raise self._halt
        self._clock.check()
        if (free := shutil.disk_usage(self._folder).free) < self._reserve:
            left = f"{free / 2**20:,.0f} MiB"
            raise Halt("error", f"The disk that holds {self._folder} is nearly full: {left} is left.")

    @contextmanager
    def watching(self) -> Iterator[None]:
        done = threading.Event()

        def watch() -> None:
            try:
                while not done.wait(POLL_SECONDS):
                    self.check()
            except Halt as halt:
                self._halt = halt
                self._kill()

        thread = threading.Thread(target=watch, name="watchdog", daemon=True)
        try:
            thread.start()  # Ctrl-C may land while it starts.
            yield
        finally:
            done.set()
            if thread.is_alive():
                thread.join()
