"""A plan's commands, in the order that they run."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from runner.environment.command import calls
from runner.environment.folders import within
from runner.environment.makefile import rules_for
from runner.environment.plan import Plan
from runner.environment.toolchain import Package, inside
from runner.workspace.tree import Entry, Tree
from sandboxes.protocol import WORKSPACE

_WORD = re.compile(r"[\w./*@+-]+")
_NO_PATH = re.compile(
    r"#.*|\[[^]]*\]|(?:\bcd|--(?:extra|group|with|without|only)|-[EG])[ =]\S+|(?<!\S)-[rce]"
)
_OTHER_MANIFESTS = (
    *("Gemfile*", "*.gemspec", "pom.xml", "*.gradle", "*.gradle.kts", "*.sbt", "*.csproj", "mix.exs"),
    *("mix.lock", "*.cabal", "pubspec.*", "Package.swift", "conanfile.*", "vcpkg.json", "cpanfile"),
    "environment.y*ml",
)
"""No toolchain reads these, and a `setup` line that does need not name them."""
_COPIERS = ("cp", "rsync", "tar")
_SCRIPTS = (".sh", ".bash", ".txt", ".in", "Makefile")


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
    folder counts only when it is copied: an installer reads its manifests, which key the cache already."""
    packages = {".", *(package.folder for package in plan.packages)}
    found = {path: tree.files[path] for path in (tree.matching(*_OTHER_MANIFESTS) if plan.setup else ())}
    texts = [(".", line) for line in plan.setup or ()]
    while texts:
        folder, text = texts.pop()
        copies = any(call.words[0] in _COPIERS for call in calls(text))
        paths = _mentioned(text, [".", folder, *re.findall(r"\bcd\s+([\w./-]+)", text)])
        named = (path for path in paths if copies or not any(within(each, path) for each in packages))
        for path in tree.matching(*("*" if path == "." else f"/{path}" for path in named)):
            if path not in found and path in paths and path.endswith(_SCRIPTS):
                texts.append((inside(path, ".."), _recipes(path, tree.text(path), text)))
            found[path] = tree.files[path]
    return found


def _mentioned(text: str, folders: Sequence[str]) -> set[str]:
    words = {word.replace(WORKSPACE, ".") for word in _WORD.findall(_NO_PATH.sub(" ", text))}
    words |= {"Makefile"} if "make" in words else set()
    return {inside(folder, word) for folder in folders for word in words if word.strip("*/")}


def _recipes(path: str, content: str, command: str) -> str:
    """Of a Makefile, only the targets that the command names: the others name every source folder."""
    return "\n".join(rules_for(content, command.split()).values()) if path.endswith("Makefile") else content
