"""A `package.json`, and the workspace that it may head."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pathspec import GitIgnoreSpec

from runner.environment.toolchain import inside
from runner.environment.toolchains.tables import json_table, strings, table, yaml_table
from runner.workspace.tree import Tree

DEPENDENCY_FIELDS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")


@dataclass(frozen=True)
class Manifest:
    tree: Tree
    folder: str
    fields: Mapping[str, Any]

    @classmethod
    def read(cls, tree: Tree, folder: str) -> "Manifest":
        return cls(tree, folder, json_table(tree.text(inside(folder, "package.json"))))

    @property
    def path(self) -> str:
        return inside(self.folder, "package.json")

    @property
    def name(self) -> str:
        return str(self.fields.get("name", ""))

    def strings(self, field: str) -> dict[str, str]:
        return {key: value for key, value in table(self.fields, field).items() if isinstance(value, str)}

    @property
    def requires(self) -> dict[str, str]:
        return {name: it for field in DEPENDENCY_FIELDS for name, it in self.strings(field).items()}

    def has(self, *names: str) -> str | None:
        """The first of these files that is in the package's folder."""
        return next((name for name in names if inside(self.folder, name) in self.tree), None)

    def text(self, name: str) -> str:
        return self.tree.text(inside(self.folder, name))

    def members(self) -> list["Manifest"]:
        patterns = [
            "!" * pattern.startswith("!") + posixpath.normpath(f"/{pattern.lstrip('!')}/package.json")
            for pattern in self._member_patterns()
        ]
        if not patterns:
            return []
        try:
            spec = GitIgnoreSpec.from_lines([*patterns, "!**/node_modules/**"])
        except ValueError:
            return []
        nested = (path for path in self.tree.files if path.endswith("/package.json") and path != self.path)
        return [
            Manifest.read(self.tree, posixpath.dirname(path))
            for path in nested
            if spec.match_file(posixpath.relpath(path, self.folder))
        ]

    def _member_patterns(self) -> list[str]:
        if self.has("pnpm-workspace.yaml"):
            return strings(yaml_table(self.text("pnpm-workspace.yaml")), "packages")
        return strings(self.fields, "workspaces") or strings(self.fields, "workspaces", "packages")

    @property
    def is_unbuilt(self) -> bool:
        """Whether importing the package leads to a file that only a build makes."""
        exports = self.fields.get("exports")
        entry = exports.get(".", exports) if isinstance(exports, dict) else exports
        return any(not self.resolves(path) for path in _leaves(entry or self.fields.get("main")))

    def resolves(self, path: str) -> bool:
        stem = path.removesuffix(".js")
        return "*" in path or bool(
            self.has(path, f"{stem}.js", f"{stem}.ts", f"{path}/index.js", f"{path}/index.ts")
        )


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for inner in value.values():
            yield from _leaves(inner)
