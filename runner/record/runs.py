"""Finding stored runs. It imports little, so that listing thousands stays quick."""

import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from runner.errors import InputError
from runner.home import home


def run_folders() -> Iterator[Path]:
    """Newest first, by when each last did anything."""
    root = home("runs")
    return (root / name for name in _newest_first(root))


def find_run(name: str) -> Path:
    """`name` is an id, a prefix of one, or `last`."""
    root = home("runs")
    names = _newest_first(root)
    found = names[:1] if name == "last" else [each for each in names if name and each.startswith(name)]
    if not found:
        raise InputError(
            f"No run matches {name!r}. `runner list` shows them." if names else "There are no runs yet."
        )
    if len(found) > 1 and name not in found:
        raise InputError(f"{name!r} matches several runs: {', '.join(found[:8])}.")
    return root / min(found)


def _newest_first(root: Path) -> list[str]:
    times, prefix = {}, str(root)
    for name in os.listdir(root):  # noqa: PTH208 (pathlib triples the time for 5,000 runs)
        try:
            times[name] = os.stat(f"{prefix}/{name}/events.jsonl").st_mtime_ns  # noqa: PTH116
        except (FileNotFoundError, NotADirectoryError):
            continue
    return sorted(times, key=times.__getitem__, reverse=True)


def is_live(folder: Path) -> bool:
    """Whether a process is still writing this run."""
    with (folder / "events.jsonl").open("rb") as log:
        try:
            fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
