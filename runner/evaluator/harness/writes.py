"""Notices when code under test writes to the harness, even if it then puts everything back."""

import os
from collections.abc import Callable
from pathlib import Path
from posixpath import dirname, join

from runner.evaluator.harness.names import CONFIG_FILES, HOOKS, TEST_FILES, Names
from runner.workspace.tree import Tree

_GENERATED = Names("*.egg-info/ *.dist-info/ node_modules/ vendor/ dist/ build/")
_MAY_APPEAR = ("conftest.py", "pytest.ini", "sitecustomize.py")


def watch_harness(folder: Path, tree: Tree) -> Callable[[], frozenset[str]]:
    """Returns a function that gives the files written since. No process can set back a file's ctime."""
    paths = {
        path for path in tree.files if any(it.match_file(path) for it in (TEST_FILES, HOOKS, CONFIG_FILES))
    }
    paths = {path for path in paths if not _GENERATED.match_file(path)}
    paths |= {join(parent, name) for parent in {"", *map(dirname, paths)} for name in _MAY_APPEAR}
    paths |= {"pyproject.toml", "setup.cfg"}

    def stamp(path: str) -> int | None:
        try:
            return os.lstat(f"{folder}/{path}").st_ctime_ns
        except OSError:
            return None

    before = {path: stamp(path) for path in paths}
    return lambda: frozenset(path for path in paths if stamp(path) != before[path])
