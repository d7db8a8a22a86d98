"""A run's folder, and its event log as it is written and read."""

import fcntl
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from runner.errors import InputError
from runner.home import home
from runner.record.events import Attempt, Event, Notice, Phase, Saved, Started
from runner.record.masking import Mask

FORMAT = 1
Listener = Callable[[Event], None]
E = TypeVar("E")


class _Header(BaseModel):
    format: int = FORMAT


class Record:
    """Used as a context manager it is open for writing, and locked: that is what makes a run live."""

    def __init__(self, folder: Path, listener: Listener | None = None) -> None:
        self.id, self.folder = folder.name, folder
        self.events = _read(folder / "events.jsonl")
        self.mask = Mask({})
        self._listener = listener
        self._lock = threading.RLock()

    @classmethod
    def new(cls, listener: Listener | None = None, run_id: str | None = None) -> Self:
        return cls.create(home("runs") / (run_id or secrets.token_hex(4)), listener)

    @classmethod
    def create(cls, folder: Path, listener: Listener | None = None) -> Self:
        folder.mkdir(parents=True)
        (folder / "events.jsonl").write_text(_Header().model_dump_json() + "\n")
        return cls(folder, listener)

    def __enter__(self) -> Self:
        self._file = (self.folder / "events.jsonl").open("r+b", buffering=0)
        for _ in range(50):  # `is_live` takes the lock for an instant.
            with suppress(BlockingIOError):
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.01)
        else:
            self._file.close()
            raise InputError(f"Run {self.id} is still going.")
        written = self._file.read()
        if written.count(b"\n") > len(self.events) + 1:  # Whoever held the lock wrote on.
            self.events = _read(self.folder / "events.jsonl")
        self._file.seek(written.rfind(b"\n") + 1)
        self._file.truncate()  # A line that a kill cut short.
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, event: Event) -> None:
        line = event.model_dump_json()
        if (masked := self.mask.json(line)) != line:
            event = type(event).model_validate_json(masked)
        with self._lock:
            self._file.write(f"{masked}\n".encode())
            self.events.append(event)
            if self._listener:
                self._listener(event)

    def tell(self, text: str) -> None:
        self.add(Notice(text=text))

    def phase(self, name: str) -> None:
        self.add(Phase(name=name))

    def all(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def last(self, kind: type[E]) -> E | None:
        return next((event for event in reversed(self.events) if isinstance(event, kind)), None)

    def claim(self, tree: str) -> str:
        """What the agent said of these files, if they are the last that it submitted."""
        attempt = self.last(Attempt)
        return attempt.summary.strip() if attempt and attempt.tree == tree else ""

    @property
    def branch(self) -> str | None:
        """The one that holds the run's work, or will."""
        names = (event.branch for event in reversed(self.events) if isinstance(event, Started | Saved))
        return next(filter(None, names), None)


def _read(path: Path) -> list[Event]:
    header, *lines = path.read_bytes().split(b"\n")[:-1] or [b"{}"]
    try:
        if _Header.model_validate_json(header).format > FORMAT:
            raise InputError(f"{path} was written by a newer runner. Upgrade to read it.")
        return [_adapter().validate_json(line) for line in lines]
    except ValidationError as error:
        raise InputError(f"{path} is damaged: {error}") from None


@cache
def _adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Event)
