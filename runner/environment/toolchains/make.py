"""Any other language, through the targets that Makefiles have by convention."""

import re
from collections.abc import Iterator, Sequence

from runner.environment.folders import within
from runner.environment.makefile import rules_for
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
_UNFIT = re.compile(r"--(fix|write|watch)\b|\b(docker|podman|sudo|curl|wget|install)\b")


def packages(tree: Tree, folders: Sequence[str], needs: Needs) -> list[Package]:
    """Makefiles below another are its own business."""
    tops = [it for it in folders if not any(it != top and within(it, top) for top in folders)]
    found = []
    for folder in tops:
        origin = next((path for name in MANIFESTS if (path := inside(folder, name)) in tree), "the commands")
        found.append(Package(folder, origin, tuple(_checks(tree.text(origin), folder, origin))))
    return found


def system(tree: Tree, packages: Sequence[Package]) -> System:
    return System(recipes=(recipe("make"),))


def _checks(makefile: str, folder: str, origin: str) -> Iterator[Check]:
    for kind, names in _TARGETS.items():
        rules = {name: "\n".join(rules_for(makefile, [name]).values()) for name in names}
        # A target that fixes files or needs the network is no check.
        if name := next((name for name in names if rules[name] and not _UNFIT.search(rules[name])), None):
            yield Check(name=f"make-{name}", kind=kind, command=f"make {name}", folder=folder, origin=origin)
