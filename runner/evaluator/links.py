"""Where a tree's symbolic links lead."""

from posixpath import dirname, join, normpath

from runner.workspace.tree import LINK, Tree
from sandboxes.protocol import WORKSPACE

_MAX_HOPS = 40


def links(tree: Tree) -> dict[str, str | None]:
    """Each link's last target from the repo's root, or None if that is outside the repo."""
    targets = {path: tree.text(path) for path, entry in tree.files.items() if entry.mode == LINK}
    return {path: _follow(path, targets) for path in targets}


def _follow(path: str, targets: dict[str, str]) -> str | None:
    here, rest, hops = "", path.split("/"), 0
    while rest:
        here = normpath(join(here, rest.pop(0)))
        if here == ".." or hops > _MAX_HOPS:
            return None
        if (target := targets.get(here)) is not None:
            if target.startswith("/") and not target.startswith(f"{WORKSPACE}/"):
                return None
            here = "" if target.startswith("/") else dirname(here)
            rest, hops = target.removeprefix(f"{WORKSPACE}/").split("/") + rest, hops + 1
    return here
