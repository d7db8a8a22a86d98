"""The host's half of putting a tree's files in place. The sandbox writes them, because host git must never
write into a folder where the agent's processes can swap a directory for a link."""

from base64 import b64encode

from runner.workspace.store import Store
from runner.workspace.tree import SUBMODULE, Tree
from sandboxes.protocol import Refusal

_PIECE = 2**19


class Restoring:
    """The store also holds the hidden tests, so content is served by its place in the plan, never by id."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._blobs: list[str | None] = []
        self._open = ("", b"")

    def plan(self, now: Tree, wanted: Tree) -> list[tuple[str, str | None]]:
        """Each path that differs, in base64, with its wanted mode. Those that must go come first."""
        paths = sorted(now.files.keys() | wanted.files.keys(), key=lambda path: (path in wanted, path))
        changes = [
            (path, new)
            for path in paths
            if (old := now.files.get(path)) != (new := wanted.files.get(path))
            and not any(entry and entry.mode == SUBMODULE for entry in (old, new))
        ]
        self._blobs = [entry.blob if entry else None for _, entry in changes]
        return [
            (b64encode(self._store.raw_name(path)).decode(), entry.mode if entry else None)
            for path, entry in changes
        ]

    def content(self, index: object, offset: object) -> tuple[str, bool]:
        """A piece in base64, and whether more follows."""
        known = isinstance(index, int) and 0 <= index < len(self._blobs) and self._blobs[index]
        if not known or not isinstance(offset, int):
            raise Refusal("There is no such file to restore.")
        if self._open[0] != known:
            self._open = (known, self._store.read(known))
        data = self._open[1]
        return b64encode(data[offset : offset + _PIECE]).decode(), offset + _PIECE < len(data)


def solved(store: Store, base: str, start: str, patch: bytes) -> Tree:
    """The start tree with the changes of a patch that was made against the base."""
    old = store.tree(base)
    new = store.apply(old, patch, "The task's solution")
    paths = (
        path for path in old.files.keys() | new.files.keys() if old.files.get(path) != new.files.get(path)
    )
    return store.compose(store.tree(start), {path: new.files.get(path) for path in paths})
