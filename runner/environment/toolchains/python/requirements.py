"""Lists of requirements, in pip's notation."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from runner.environment.toolchain import inside
from runner.environment.toolchains.python.source import Source
from runner.workspace.tree import Tree

Role = Literal["runtime", "build", "tests", "tools", "extra", "constraints", "options"]
"""An `extra` is installed only when something asks for it. `options` are lines such as `--index-url`."""

_TESTS = re.compile(r"(?:^|[-_./])(?:py|unit)?test(?:s|ing)?(?:$|[-_.])")
_TOOLS = re.compile(
    r"(?:^|[-_./])(?:dev(?:el(?:op(?:ment)?)?)?|local|ci|qa|checks?|style|lint(?:ing|ers?)?"
    r"|typ(?:es?|ing|e-?check(?:ing)?)|mypy|pyright|ruff|flake8)(?:$|[-_.])"
)
_INCLUDE = re.compile(r"(-r|-c|--requirement|--constraint)[\s=]*(\S+)")
_OPTION = re.compile(r"(?:-i|--index-url|--extra-index-url|-f|--find-links|--no-index)\b")


@dataclass(frozen=True)
class Listed:
    origin: str
    """The file that holds the list."""
    role: Role
    lines: tuple[str, ...]
    name: str = ""
    """Of an extra or a group."""


def role_of(name: str) -> Role:
    """What a list is for, going by its name."""
    if re.search(r"doc|bench|example|release|integration|e2e|min|old|lowest", name.lower()):
        return "extra"
    return "tests" if _TESTS.search(name.lower()) else "tools" if _TOOLS.search(name.lower()) else "extra"


@lru_cache(maxsize=4096)
def parse(line: str) -> Requirement | None:
    try:
        return Requirement(line)
    except InvalidRequirement:
        return None


def name_of(line: str) -> str:
    """Empty for a path or a bare URL."""
    requirement = parse(line)
    return canonicalize_name(requirement.name) if requirement else ""


def expand(source: Source, origin: str, lines: Iterable[str], role: Role) -> list[Listed]:
    """The lines of the file `origin`, and those of the files that they include."""
    return list(_expand(source, source.path(origin), lines, role, set()))


def requirements_file(source: Source, name: str, role: Role) -> list[Listed]:
    return expand(source, name, _lines(source.tree, source.path(name)), role)


def _expand(
    source: Source, origin: str, lines: Iterable[str], role: Role, seen: set[str]
) -> Iterator[Listed]:
    plain, options, included = [], [], []
    for raw in lines:
        line = re.sub(r"(?:^|\s)#.*|\s--(?:hash|config-settings)[= ]\S+", "", raw).strip()
        if include := _INCLUDE.match(line):
            included.append((inside(origin, f"../{include[2]}"), include[1] in ("-c", "--constraint")))
        elif _OPTION.match(line):
            options.append(line)
        elif (line := re.sub(r"^(?:-e|--editable)[\s=]*", "", line)) and not line.startswith("-"):
            plain.append(line)
    yield Listed(origin, role, tuple(plain))
    if role != "extra":
        yield Listed(origin, "options", tuple(options))
    for path, constrains in included:
        if path in source.tree and path not in seen:
            seen.add(path)
            inner: Role = "constraints" if constrains and role != "extra" else role
            yield from _expand(source, path, _lines(source.tree, path), inner, seen)


def _lines(tree: Tree, path: str) -> list[str]:
    # As pip does, because PowerShell's `pip freeze >` writes UTF-16.
    data = tree.read(path)
    text = data.decode("utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig", "replace")
    return re.sub(r"\\\r?\n", " ", text).splitlines()
