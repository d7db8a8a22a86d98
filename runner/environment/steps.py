"""A plan's commands, in the order that they run."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from runner.environment.folders import within
from runner.environment.plan import Plan
from runner.environment.toolchain import Package, inside
from runner.workspace.tree import Entry, Tree
from sandboxes.protocol import WORKSPACE

_WORD = re.compile(r"[\w./*@+-]+")
_SCRIPTS = (".sh", ".bash", ".txt", ".in", ".mk", "Makefile")


@dataclass(frozen=True)
class Step:
    command: str
    folder: str = "."

    @property
    def shell(self) -> str:
        return f"cd {shlex.quote(inside(WORKSPACE, self.folder))} && {{ {self.command}\n}}"


def steps(package: Package, commands: Iterable[str]) -> list[Step]:
    return [Step(command, package.folder) for command in commands]


def setup_steps(plan: Plan) -> list[Step]:
    if plan.setup == ():
        return []
    first = [step for package in plan.packages for step in steps(package, package.bootstrap)]
    detected = [step for package in plan.packages for step in steps(package, package.setup)]
    install = [*first, *(detected if plan.setup is None else map(Step, plan.setup))]
    return install and [*install, *(step for each in plan.packages for step in steps(each, each.keep))]


def named_files(plan: Plan, tree: Tree) -> dict[str, Entry]:
    """The files that the user's `setup` lines name, and those that these name in turn. A package's own
    folder is left out: its manifests key the cache already."""
    packages = {".", *(package.folder for package in plan.packages)}
    found: dict[str, Entry] = {}
    texts = [(".", line) for line in plan.setup or ()]
    while texts:
        folder, text = texts.pop()
        for path in _mentioned(tree, text, [".", folder, *re.findall(r"\bcd\s+([\w./-]+)", text)], packages):
            if path not in found and path.endswith(_SCRIPTS):
                texts.append((inside(path, ".."), tree.text(path)))
            found[path] = tree.files[path]
    return found


def _mentioned(tree: Tree, text: str, folders: Sequence[str], packages: set[str]) -> list[str]:
    words = {word.removeprefix(f"{WORKSPACE}/") for word in _WORD.findall(re.sub(r"(?<!\S)-[rce]", "", text))}
    words |= {"Makefile"} if "make" in words else set()
    paths = {inside(folder, word) for folder in folders for word in words if word.strip("*/")}
    paths = {path for path in paths if not any(within(package, path) for package in packages)}
    return tree.matching(*(f"/{path}" for path in sorted(paths)))
