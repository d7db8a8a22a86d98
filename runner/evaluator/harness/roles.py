"""What each file is to the checks: the product, a test, or configuration."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from posixpath import dirname, splitext
from typing import Literal

from runner.evaluator.harness.expectations import expectations
from runner.evaluator.harness.names import CONFIG_FILES, HOOKS, TEST_DATA, TEST_FILES, TOOL_MODULES
from runner.evaluator.harness.scripts import named_harness
from runner.evaluator.links import links
from runner.evaluator.syntax import is_code
from runner.task.contract import Check
from runner.workspace.tree import Tree

Role = Literal["source", "test", "config"]
"""A `test` is also test data, a snapshot, a fixture or a hook. A manifest is `source`, if only in part."""

_MAYBE_TESTS = re.compile(r"(?:^|/)(?:test|testing|specs?|e2e)(?=/)")
_MANIFESTS = ("package.json", "composer.json", "pyproject.toml")
_HOLDS_TESTS = re.compile(rb"^\s*(async )?def test|^class Test|unittest|pytest|^\s*assert ", re.MULTILINE)


class Roles:
    def __init__(self, checks: Sequence[Check], base: Tree, candidate: Tree, tested: Collection[str]) -> None:
        """`tested` are the files in which the base's checks found tests."""
        self._checks, self._base, self._candidate, self.tested = checks, base, candidate, tested

    def __call__(self, path: str) -> Role:
        role = self._own_role(path)
        return self._linked.get(path, role) if role == "source" else role

    def holds_examples(self, path: str) -> bool:
        """Whether it is source with tests inside that the checks run."""
        if path.endswith(".rs"):
            return any(b"#[cfg(test)]" in tree.read(path) for tree in (self._base, self._candidate))
        return path.endswith(".py") and self._runs_doctests

    def _own_role(self, path: str) -> Role:
        if CONFIG_FILES.match_file(path) or self._shadows(path):
            return "config"
        if self._is_test(path):
            return "test"
        return "config" if path in self._named else "source"

    def _is_test(self, path: str) -> bool:
        if HOOKS.match_file(path) or TEST_DATA.match_file(path):
            return True
        if any(self._is_test_folder(path[: found.end()]) for found in _MAYBE_TESTS.finditer(path)):
            return True
        if path in self.tested:
            return not (path.endswith(".rs") or self._has_doctests_only(path))
        if not TEST_FILES.match_file(path):
            return not is_code(path) and path in self._expectations
        # `ab_test.py` may be the product.
        tree = self._base if path in self._base else self._candidate
        return not path.endswith(".py") or bool(_HOLDS_TESTS.search(tree.read(path)))

    def _is_test_folder(self, folder: str) -> bool:
        """A package named `testing` is the product, unless it holds tests."""
        if folder.endswith("/test") and any(f"{dirname(folder)}/{it}" in self._base for it in _MANIFESTS):
            return True
        return folder in self._test_folders

    def _shadows(self, path: str) -> bool:
        """Whether it is new, and a tool would take it for one of its own modules or for a source file."""
        if path in self._base:
            return False
        if path.endswith(".pyi") and path[:-1] in self._base:
            return True
        for root in {"", "src/", *(f"{check.folder}/" for check in self._checks)}:
            if not path.startswith(root):
                continue
            top = path.removeprefix(root).partition("/")[0]
            name, suffix = splitext(top)
            is_module = suffix in (".py", ".pyc", ".so") or path.endswith((".py", ".pyc"))
            if is_module and name in TOOL_MODULES and root + top not in self._base_folders:
                return True
        return False

    def _has_doctests_only(self, path: str) -> bool:
        content = self._base.read(path)
        is_module = path.endswith(".py") and not TEST_FILES.match_file(path)
        return is_module and (b">>>" in content or b"assert" not in content)

    @cached_property
    def _runs_doctests(self) -> bool:
        modules = (path for path in self.tested if not TEST_DATA.match_file(path))
        return any(map(self._has_doctests_only, modules))

    @cached_property
    def _named(self) -> frozenset[str]:
        return named_harness(self._checks, self._base)

    @cached_property
    def _expectations(self) -> frozenset[str]:
        return expectations(self._checks, self._base)

    @cached_property
    def _linked(self) -> dict[str, Role]:
        """A file that the harness links to is harness too."""
        return {target: self._own_role(path) for path, target in links(self._base).items() if target}

    @cached_property
    def _base_folders(self) -> set[str]:
        return {path[: slash.start()] for path in self._base.files for slash in re.finditer("/", path)}

    @cached_property
    def _test_folders(self) -> set[str]:
        folders = set()
        for path in self._base.files.keys() | self._candidate.files.keys():
            if not (around := list(_MAYBE_TESTS.finditer(path))) or TEST_DATA.match_file(path):
                continue
            folder = path[: around[-1].end()]
            # A test that the candidate puts in a package does not make the package a test.
            counts = path in self._base or folder not in self._base_folders
            if counts and (path in self.tested or TEST_FILES.match_file(path)):
                folders.add(folder)
        return folders
