"""Observations of a base, kept on disk and shared between runs."""

import fcntl
import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from pydantic import ValidationError

from runner.evaluator.observation import Observation
from runner.home import home
from sandboxes.protocol import SandboxError


def cache_key(*parts: object) -> str:
    return hashlib.sha256(repr((_readers_version(), parts)).encode()).hexdigest()[:32]


def load(key: str) -> Observation | None:
    with suppress(OSError, ValidationError):
        return Observation.model_validate_json((home("baselines") / f"{key}.json").read_bytes())
    return None


def save(key: str, observation: Observation) -> None:
    """A run that was cut short may say more of the machine than of the base, and is not kept."""
    if observation.timed_out or observation.unavailable or observation.status in (137, -9):
        return
    with suppress(OSError):  # On a full disk the verdict still stands.
        draft = home("baselines") / f"{key}.{threading.get_native_id()}"
        draft.write_text(observation.model_dump_json(exclude_defaults=True))
        draft.replace(draft.with_suffix(".json"))


@contextmanager
def locked(key: str, closed: threading.Event) -> Iterator[None]:
    """Concurrent trials wait here for the one that observes."""
    path = home("baselines") / f"{key}.lock"
    with path.open("w") as file:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if closed.wait(0.02):
                raise SandboxError("The evaluation was stopped.")
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


@cache
def _readers_version() -> list[tuple[str, int, int]]:
    """Another version of the code that reads reports may name the same tests differently."""
    files = (Path(__file__).parent / "tools").rglob("*.*")
    found = ((file.name, file.stat()) for file in files if file.parent.name != "__pycache__")
    return sorted((name, about.st_size, about.st_mtime_ns) for name, about in found)
