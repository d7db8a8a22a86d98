"""Ends the sandbox when time is up, the user says so, or the disk is filling."""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runner.agent.limits import POLL_SECONDS, Clock, Halt

RESERVE = 512 * 2**20
"""What is left of the host's disk for saving the work."""


class Disk:
    def __init__(self, folder: Path, limit: int) -> None:
        self._folder, self._limit = folder, limit
        self._free_at_start = self._free_when_measured = shutil.disk_usage(folder).free

    def check(self) -> None:
        free = shutil.disk_usage(self._folder).free
        if free < min(RESERVE, self._free_at_start // 2):
            raise Halt("error", f"The disk that holds {self._folder} is nearly full: {_size(free)} is left.")
        # Walking the folder is slow, so it is done only when the disk as a whole has changed by much.
        if abs(self._free_when_measured - free) > self._limit // 8:
            self._free_when_measured = free
            if (used := _used(self._folder)) > self._limit:
                limit = _size(self._limit)
                raise Halt("error", f"The worktree takes {_size(used)}; the `disk` setting allows {limit}.")


class Watchdog:
    def __init__(self, clock: Clock, disk: Disk, kill: Callable[[], None]) -> None:
        self._clock, self._disk, self._kill = clock, disk, kill
        self._halt: Halt | None = None

    def check(self) -> None:
        """Raises why the sandbox was ended, or why it is about to be."""
        if self._halt:
            raise self._halt
        self._clock.check()
        self._disk.check()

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


def _used(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(f"{parent}/{name}").st_blocks * 512
    return total


def _size(count: int) -> str:
    return f"{count / 2**20:,.0f} MiB"
