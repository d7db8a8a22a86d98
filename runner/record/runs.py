"""Finding stored runs. It imports little, so that listing thousands stays quick."""

import fcntl
import os
from pathlib import Path

from runner.errors import InputError
from runner.home import home


def run_folders() -> list[Path]:
    """Newest first, by when each last did anything."""
    root = home("runs")
    times = {}
    for name in os.listdir(root):  # noqa: PTH208 (pathlib triples the time for 5,000 runs)
        try:
            times[name] = os.stat(f"{root}/{name}/events.jsonl").st_mtime_ns  # noqa: PTH116
        except (FileNotFoundError, NotADirectoryError):
            continue
    return [root / name for name in sorted(times, key=times.__getitem__, reverse=True)]


def find_run(name: str) -> Path:
    """`name` is an id, a prefix of one, or `last`."""
    folders = run_folders()
    found = folders[:1] if name == "last" else [f for f in folders if name and f.name.startswith(name)]
    if not found:
        raise InputError(
            f"No run matches {name!r}. `runner list` shows them." if folders else "There are no runs yet."
        )
    if len(found) > 1:
        raise InputError(f"{name!r} matches several runs: {', '.join(folder.name for folder in found[:8])}.")
    return found[0]


def is_live(folder: Path) -> bool:
    """Whether a process is still writing this run."""
    with (folder / "events.jsonl").open("rb") as log:
        try:
            fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
