"""Notices when code under test writes to the harness, even if it then puts everything back."""

import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from posixpath import dirname, join

from runner.evaluator.harness.names import CONFIG_FILES, HOOKS, TEST_FILES, Names
from runner.workspace.tree import Tree

_GENERATED = Names("*.egg-info/ *.dist-info/ node_modules/ vendor/ dist/ build/")
_HARNESS = Names(*TEST_FILES.patterns, *HOOKS.patterns, *CONFIG_FILES.patterns)
_MAY_APPEAR = ("conftest.py", "pytest.ini", "sitecustomize.py")


@lru_cache(maxsize=8)
def _watched(tree: Tree) -> frozenset[str]:
    paths = {path for path in filter(_HARNESS.match_file, tree.files) if not _GENERATED.match_file(path)}
    may_appear = {join(parent, name) for parent in {"", *map(dirname, paths)} for name in _MAY_APPEAR}
    return frozenset({*paths, *may_appear, "pyproject.toml", "setup.cfg"})


def watch_harness(folder: Path, tree: Tree) -> Callable[[], frozenset[str]]:
    """Returns a function that gives the files written since. No process can set back a file's ctime."""
    paths = _watched(tree)

    def stamp(path: str) -> int | None:
        try:
            return os.lstat(f"{folder}/{path}").st_ctime_ns
        except OSError:
            return None

    before = {path: stamp(path) for path in paths}
    return lambda: frozenset(path for path in paths if stamp(path) != before[path])
