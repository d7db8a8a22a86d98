"""`RUNNER_HOME`: the private folder that holds runs, worktrees and caches."""

import os
from pathlib import Path

import platformdirs

from runner.errors import InputError


def home(folder: str) -> Path:
    """One of its folders, made on first use."""
    root = Path(os.environ.get("RUNNER_HOME") or platformdirs.user_data_path("runner")).expanduser().resolve()
    path = root / folder
    if not path.is_dir():
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            root.chmod(0o700)
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot use {root} as RUNNER_HOME: {error.strerror}.") from None
    return path
