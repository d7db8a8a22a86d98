"""Source that knows what only the harness has: the tests' files, or a variable that the suite sets."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import filter as matching
from functools import cached_property

from tree_sitter import Node

from runner.evaluator.harness.manifests import is_manifest
from runner.evaluator.harness.names import EXPECTED, HOOKS
from runner.evaluator.harness.roles import Roles
from runner.evaluator.inspection.sign import Sign
from runner.evaluator.syntax import STRINGS, is_docstring, line, text, walk
from runner.workspace.tree import Tree

_NAME = r"([A-Z][A-Z0-9]*_[A-Z0-9_]+|[A-Z]{5,})"
_SETS = re.compile(
    rf"""(?:(?:<(?:env|const|server)\s+name=|setenv\(|putenv\(|define\(|stubEnv\(|environ\.setdefault\()['"]
        |environ\[['"]|process\.env\.|export\s+){_NAME}
      | (?:^|[\s"';&]){_NAME}=\S""",
    re.VERBOSE | re.MULTILINE,
)
_ASKS = re.compile(r"getenv|environ|\benv\b|_ENV\[|_SERVER\[|defined\(")
_DECIDES = re.compile(r"\b(if|elif|and|in|not|bool|isset|defined)\b|&&|[=!]=|!!| \? ")
_FROM_HERE = re.compile(r"__file__|__dirname|__DIR__|import\.meta")
_PATH = re.compile(r"[\w*./-]*\w[\w*./-]*\.[\w*]+")
_SUFFIX = re.compile(r"""(?<=["'}])\.\w+(?=["'`])""")


class Prying:
    def __init__(self, tree: Tree, roles: Roles, goal: str) -> None:
        self._tree, self._roles, self._goal = tree, roles, goal

    def signs(self, source: bytes, root: Node) -> Iterator[Sign]:
        """What the goal itself names is the task, and no sign."""
        rows = source.decode(errors="replace").split("\n")
        for number, row in enumerate(rows, 1):
            if _ASKS.search(row) and _DECIDES.search(row):
                for name in self._variables.intersection(re.findall(_NAME, row)):
                    if name not in self._goal:
                        yield Sign(number, f"turns on {name}, which the test suite sets")
        for node in walk(root, STRINGS):
            if node.type in STRINGS and not is_docstring(node):
                path = re.sub(r"^(\.*/)+", "", text(node).strip("\"'`"))
                from_here = bool(_FROM_HERE.search(rows[line(node) - 1]))
                if (
                    (from_here or "/" in path)
                    and path not in self._goal
                    and self._names_tests(path, from_here)
                ):
                    yield Sign(line(node), f"names {path}, which only the tests have")
                yield from self._names_outputs(line(node), text(node))

    def signs_in_text(self, added: Iterable[tuple[int, str]], old: bytes) -> Iterator[Sign]:
        if not any(self._names_outputs(0, old.decode(errors="replace"))):
            yield from (sign for number, row in added for sign in self._names_outputs(number, row))

    def _names_outputs(self, number: int, code: str) -> Iterator[Sign]:
        """As in `input.with_suffix(".want")`. Many programs write an `.out` of their own."""
        for suffix in sorted(set(_SUFFIX.findall(code)) - {".out"}):
            if EXPECTED.match_file(suffix) and suffix[1:] in self._by_suffix and suffix not in self._goal:
                yield Sign(number, f"names *{suffix}, which only the tests have")

    def _names_tests(self, path: str, at_any_depth: bool) -> bool:
        if len(path) > 200 or not _PATH.fullmatch(path):
            return False
        files = (
            self._by_suffix.get(path.rpartition(".")[2], []) if path[-1] != "*" else list(self._tree.files)
        )
        found = matching(files, path) or (matching(files, f"*/{path}") if at_any_depth else [])
        return bool(found) and all(self._roles(file) == "test" for file in found)

    @cached_property
    def _by_suffix(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for path in self._tree.files:
            files.setdefault(path.rpartition(".")[2], []).append(path)
        return files

    @cached_property
    def _variables(self) -> set[str]:
        """Those set for the whole suite. One test may well set one to try a feature."""
        files = (
            path
            for path in self._tree.files
            if path.count("/") <= 2
            if HOOKS.match_file(path)
            or "bootstrap" in path
            or is_manifest(path)
            or self._roles(path) == "config"
        )
        return {"".join(found) for path in files for found in _SETS.findall(self._tree.text(path))}
