"""What the probe's driver wrote down about each process that it started."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from runner.evaluator.observation import Outcome
from runner.evaluator.tools.tool import Job, plain

FOLDER = "../javascript"
"""Shared by all the calls in one command, since a process takes only one probe."""


class Event(BaseModel, defer_build=True):
    event: Literal["listed", "started", "progress", "test", "finished", "ended", "deaf", "quit", "exit"]
    file: str | None = None
    names: tuple[str, ...] = ()
    """Empty for a result that belongs to no test, such as a failed hook. It then stands for the file."""
    outcome: Outcome = "failed"
    line: int | None = None
    detail: str | None = None
    status: int = 0
    hung: bool = False


class _Entry(BaseModel, defer_build=True):
    folder: str
    cwd: str
    format: Literal["events", "tap", "script", "tsc", "eslint"] = "events"
    args: tuple[str, ...]


@dataclass(frozen=True)
class Run:
    cwd: str
    format: str
    args: tuple[str, ...]
    events: tuple[Event, ...]
    output: str

    def said(self, name: str) -> list[Event]:
        return [event for event in self.events if event.event == name]

    @property
    def status(self) -> int | None:
        """None when the check's time ran out first."""
        return next((event.status for event in reversed(self.said("exit"))), None)

    def path(self, job: Job, reported: str) -> str:
        return job.path(posixpath.join(self.cwd, reported.removeprefix("file://")))


def read_runs(job: Job) -> Iterator[Run]:
    """Raises `ValueError` at a line that the probe did not write."""
    for line in (job.read(f"{FOLDER}/runs") or b"").splitlines():
        entry = _Entry.model_validate_json(line)
        folder = f"{FOLDER}/{posixpath.basename(entry.folder)}"
        # What follows the last line break was cut short by a crash.
        lines = (job.read(f"{folder}/events") or b"").split(b"\n")[:-1]
        output = plain((job.read(f"{folder}/output") or b"").decode(errors="replace"))
        yield Run(entry.cwd, entry.format, entry.args, tuple(map(Event.model_validate_json, lines)), output)
