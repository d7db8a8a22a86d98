"""A package's folder, read as configuration."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from runner.environment.folders import below
from runner.environment.toolchain import inside
from runner.environment.toolchains.tables import ini_table, toml_table
from runner.workspace.tree import Tree

_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$")
_MAX_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Source:
    tree: Tree
    folder: str
    folders: Collection[str] = ()
    """Those of all the repo's Python packages."""

    def path(self, name: str) -> str:
        return inside(self.folder, name)

    def __contains__(self, name: str) -> bool:
        return self.path(name) in self.tree

    def text(self, name: str) -> str:
        return self.tree.text(self.path(name))[:_MAX_BYTES].replace("\r\n", "\n")

    def toml(self, name: str) -> Mapping[str, Any]:
        return toml_table(self.text(name))

    def ini(self, name: str) -> Mapping[str, Mapping[str, str]]:
        return ini_table(self.text(name))

    def own(self, paths: Collection[str]) -> list[str]:
        """Those of the repo's paths that are this package's and no nested one's, relative to it."""
        nested = tuple(f"{folder}/" for folder in below(self.folder, self.folders))
        return [path for path in below(self.folder, paths) if not path.startswith(nested)]

    @cached_property
    def files(self) -> list[str]:
        return self.own(self.tree.files)

    @cached_property
    def pyproject(self) -> Mapping[str, Any]:
        return self.toml("pyproject.toml")

    @cached_property
    def test_files(self) -> list[str]:
        return [path for path in self.files if is_test_file(path)]

    def exists(self, name: str) -> bool:
        """As a file or a folder."""
        path = self.path(name)
        return (
            path == "." or path in self.tree or any(each.startswith(f"{path}/") for each in self.tree.files)
        )

    def upwards(self) -> list["Source"]:
        """This folder and those above it, where a workspace keeps shared settings."""
        if self.folder == ".":
            return [self]
        return [self, *Source(self.tree, inside(self.folder, ".."), self.folders).upwards()]


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))
