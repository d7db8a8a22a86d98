"""Which folders of a repo are packages."""

import posixpath
import re
from collections.abc import Collection, Iterable
from fnmatch import translate

from runner.environment.command import calls
from runner.environment.toolchain import Needs, Toolchain
from runner.workspace.tree import Tree

_FOREIGN = re.compile(
    r"""(?:^|/) (?: \.[^/]+ | [^/]*\{\{[^/]*
    | _?vendor(?:ed)? | third[-_]?party | extern(?:al)?s? | node_modules | site-packages | venv
    | examples? | samples? | demos? | templates? | docs? | bench(?:es|marks?)? | [^/]*fixtures?[^/]*
    | tests? | testing | __tests__ | test[-_]?data | dist | build )/""",
    re.VERBOSE | re.IGNORECASE,
)
_TEST = re.compile(r"(?i)(?:test|spec)[^/]*$")
_TOP_TEST = re.compile(r"(?:tests?/)?test_[^/]*$")


def package_folders(toolchain: Toolchain, tree: Tree, needs: Needs, named: Collection[str]) -> list[str]:
    """Those with a manifest, from the root down. Examples and the like count only when `named`."""
    manifest = re.compile("|".join(map(translate, toolchain.MANIFESTS)))
    found = {
        folder or "."
        for folder, _, name in (path.rpartition("/") for path in tree.files)
        if manifest.match(name) and (folder in named or not _FOREIGN.search(f"{folder}/"))
    }
    programs = {call.words[0] for command in needs.commands for call in calls(command)}
    tests = [*filter(_TEST.search, needs.tests), *filter(_TOP_TEST.match, tree.files)]
    loose = (path for path in tests if path.endswith(toolchain.SUFFIXES) and not owner(path, found))
    if any(loose) or (not found and programs & set(toolchain.PROGRAMS)):
        found.add(".")
    return sorted(found, key=lambda folder: (folder != ".", folder.count("/"), folder))


def has_sources(toolchain: Toolchain, tree: Tree, needs: Needs) -> bool:
    sources = (path for path in (*needs.tests, *tree.files) if path.endswith(toolchain.SUFFIXES))
    return any(path.startswith("test") or not _FOREIGN.search(path) for path in sources)


def within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")


def overlap(one: str, other: str) -> bool:
    return within(one, other) or within(other, one)


def owner(path: str, folders: Collection[str]) -> str | None:
    """The deepest of `folders` that holds the path."""
    while path := posixpath.dirname(path):
        if path in folders:
            return path
    return "." if "." in folders else None


def below(folder: str, paths: Iterable[str]) -> list[str]:
    """The paths inside a folder, relative to it."""
    prefix = "" if folder == "." else f"{folder}/"
    return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
