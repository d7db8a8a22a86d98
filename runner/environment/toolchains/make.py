"""Any other language, through the targets that Makefiles have by convention."""

import re
from collections.abc import Iterator, Sequence

from runner.environment.toolchain import Index, Needs, Package, inside, recipe
from runner.task.contract import Check, Kind
from runner.workspace.tree import Tree
from sandboxes.protocol import System

MANIFESTS = ("GNUmakefile", "makefile", "Makefile")
SUFFIXES = ()
PROGRAMS = ("make", "cc", "gcc", "g++")
index = Index

_TARGETS: dict[Kind, tuple[str, ...]] = {
    "tests": ("test", "tests", "check"),
    "types": ("typecheck", "type-check", "types"),
    "lint": ("lint",),
    "build": ("build", "all"),
}
_RULE = re.compile(r"^([\w ./-]+):(?!:?=)(.*(?:\n\t.*)*)", re.MULTILINE)
_UNFIT = re.compile(r"--(fix|write|watch)\b|\b(docker|podman|sudo|curl|wget|install)\b")


def packages(tree: Tree, folders: Sequence[str], needs: Needs) -> list[Package]:
    """Makefiles below another are its own business."""
    tops = [
        it
        for it in folders
        if not any(it != top and (top == "." or it.startswith(f"{top}/")) for top in folders)
    ]
    found = []
    for folder in tops:
        origin = next((path for name in MANIFESTS if (path := inside(folder, name)) in tree), "the commands")
        found.append(Package(folder, origin, tuple(_checks(tree.text(origin), folder, origin))))
    return found


def system(tree: Tree, packages: Sequence[Package]) -> System:
    return System(recipes=(recipe("make"),))


def _checks(makefile: str, folder: str, origin: str) -> Iterator[Check]:
    rules: dict[str, str] = {}
    for targets, body in _RULE.findall(makefile):
        rules |= {target: rules.get(target, "") + body for target in targets.split()}
    for kind, names in _TARGETS.items():
        # A target that fixes files or needs the network is no check.
        if name := next((it for it in names if it in rules and not _UNFIT.search(_reached(it, rules))), None):
            yield Check(name=f"make-{name}", kind=kind, command=f"make {name}", folder=folder, origin=origin)


def _reached(target: str, rules: dict[str, str]) -> str:
    """The rules of a target and of all that it depends on."""
    reached, todo = {}, [target]
    while todo:
        if (name := todo.pop()) in rules and name not in reached:
            reached[name] = rules[name]
            todo += rules[name].partition("\n")[0].split()
    return "\n".join(reached.values())
