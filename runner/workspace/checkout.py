"""A tree's files in a folder that a sandbox mounts, and the way back from those files to a tree."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from runner.errors import InputError
from runner.home import home
from runner.workspace import folders
from runner.workspace.git import Git
from runner.workspace.history import private_repo
from runner.workspace.repo import Repo
from runner.workspace.store import Store
from runner.workspace.tree import SUBMODULE, Entry, Tree
from sandboxes.protocol import WORKSPACE, Mount

Owner = tuple[int, int] | None
LIST_CHANGES = ("ls-files", "-z", "--others", "--modified", "--exclude-standard")
LOOK_SECONDS: float = 120
"""Git would wait for ever on a .gitignore that is a named pipe."""


class Checkout:
    def __init__(self, store: Store, folder: Path, owner: Owner) -> None:
        self.store, self.folder, self.owner = store, folder, owner
        self.path = folder / "workspace"
        self.mounts: tuple[Mount, ...] = ()
        self._git = store.git.using(GIT_WORK_TREE=self.path, GIT_INDEX_FILE=folder / "index")
        self._looking = replace(self._git, timeout=LOOK_SECONDS)
        self._written = ""
        self._generated: dict[str, tuple[Entry | None, Entry | None]] = {}

    def switch(self, tree: Tree) -> None:
        """Make the files those of `tree`. Only before any code has run in a sandbox that mounts them."""
        if tree.id == self._written:
            return
        self._git("read-tree", "--reset", "-u", tree.id)
        _fill_submodules(self.store.repo.root, tree, self.path)
        if self.owner:
            folders.give(self.path, self.owner)
            self._git.maybe("update-index", "-q", "--ignore-submodules", "--refresh")
        self._written = tree.id

    def settle(self) -> None:
        """Take what has changed since the last snapshot for generated, by prepare or a copy, and keep it
        out of snapshots. A tracked file among them counts again once it is edited further."""
        before = self._written
        if (after := self._scan()) != before:
            old, new = self.store.tree(before).files, self.store.tree(after).files
            for path in old.keys() | new.keys():
                if old.get(path) != new.get(path):
                    self._generated[path] = (self._original(path, old.get(path)), new.get(path))

    def snapshot(self) -> str:
        """The id of a tree that holds the files as they are now."""
        seen = self._scan()
        if not self._generated:
            return seen
        tree = self.store.tree(seen)
        originals = {path: self._original(path, tree.files.get(path)) for path in self._generated}
        return self.store.compose(tree, originals).id

    def left_out(self) -> list[str]:
        """The caches and ignored files that are here and in no snapshot."""
        ignored = self._looking.names(
            "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
        )
        return [self.store.name(path) for path in ignored]

    def _original(self, path: str, now: Entry | None) -> Entry | None:
        """What a snapshot holds at `path` when the file there is `now`."""
        original, generated = self._generated.get(path, (now, now))
        return original if original is None or now == generated else now

    def _scan(self) -> str:
        if changed := changed_paths(self._looking, self.store):
            with tempfile.TemporaryDirectory(dir=self.folder) as copies:
                folders.copy_files(self.path, changed, Path(copies))
                self._written = record_paths(self._git, Path(copies), changed)
        return self._written


def changed_paths(git: Git, store: Store) -> list[bytes]:
    """Where the files differ from the index. `git add` would run `git status`, and so any command in its
    config, in a nested repository; this takes such a repository's files like any others."""
    entered: set[bytes] = set()
    while True:
        paths = git.names(*LIST_CHANGES)
        nested = {path for path in paths if path.endswith(b"/")}
        if nested <= entered:  # Those that remain have a name that git never records, such as .GIT.
            return sorted(set(paths) - nested)
        entered |= nested
        # Git looks inside a folder that the index has a file in. This one is then found to be deleted.
        store.put(git, {store.name(path) + ".runner-placeholder": store.blob(b"") for path in nested})


def record_paths(git: Git, folder: Path, paths: list[bytes]) -> str:
    """Bring the index up to date with these paths in `folder`, and return its tree."""
    # Git refuses a path behind a link. Adding the link replaces what was there.
    links = {path for path in paths if (folder / os.fsdecode(path)).is_symlink()}
    listed = b"".join(path + b"\0" for path in paths if not (links and links.intersection(_parents(path))))
    git.using(GIT_WORK_TREE=folder)(
        "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listed
    )
    return git.line("write-tree")


def _parents(path: bytes) -> Iterator[bytes]:
    while path := path.rpartition(b"/")[0]:
        yield path


@contextmanager
def checkout(
    store: Store, base: str, tree: Tree, owner: Owner, worktree: str | None = None
) -> Iterator[Checkout]:
    """`tree` in a new folder, with history up to the commit `base`. Given a name, it is a git worktree
    of the user's repo."""
    root = home("worktrees")
    folder = (
        root / worktree if worktree else Path(tempfile.mkdtemp(prefix=f"{store.path.parent.name}-", dir=root))
    )
    made = Checkout(store, folder, owner)
    try:
        if worktree:
            folders.remove(folder)
            folder.mkdir()
            git_dir = store.repo.add_worktree(made.path, base)
        else:
            made.path.mkdir()
            (made.path / ".git").touch()  # What the pointer is mounted on.
        made.switch(tree)
        if worktree:
            shutil.copy(folder / "index", git_dir)
        made.mounts = (Mount(made.path, WORKSPACE, writable=True), *private_repo(store, base, folder, owner))
        yield made
    finally:
        folders.remove(folder)
        if worktree:
            store.repo.forget_worktree(made.path)


def _fill_submodules(root: Path, tree: Tree, target: Path) -> None:
    """Their content comes from the user's own clones of them. Changes to it are in no snapshot."""
    for path, entry in tree.files.items():
        if entry.mode != SUBMODULE:
            continue
        module = Repo.find(root / path) if (root / path / ".git").exists() else None
        if not module or module.git.maybe("cat-file", "-e", entry.blob) is None:
            raise InputError(
                f"The submodule {path} is not here at {entry.blob[:10]}. "
                "Run `git submodule update --init --recursive`."
            )
        with tempfile.TemporaryDirectory() as scratch, Store(Path(scratch, "git"), module) as store:
            git = store.git.using(GIT_WORK_TREE=target / path)
            git("read-tree", "--reset", "-u", entry.blob)
            _fill_submodules(module.root, store.tree(entry.blob), target / path)
