"""Trees made from files outside any sandbox: the user's checkout, and a task's folders."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from runner.errors import InputError
from runner.home import home
from runner.workspace import folders
from runner.workspace.checkout import LIST_CHANGES, changed_paths, record_paths
from runner.workspace.git import NO_CONFIG, Git, identity
from runner.workspace.repo import Repo
from runner.workspace.store import CACHES, Store
from runner.workspace.tree import Tree

_LFS_POINTER = b"version https://git-lfs"
# With these fixed, the same files give the same commit, which shares its environment and baseline.
_NOBODY = identity() | dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2000-01-01T00:00:00Z")


def working_tree(store: Store) -> Tree:
    """The user's files as `git add --all` would take them, with their index and objects left alone."""
    user = store.repo.unfiltered()
    index = store.repo.root / user.line("rev-parse", "--git-path", "index")
    with tempfile.TemporaryDirectory(dir=store.path) as scratch:
        with suppress(FileNotFoundError):
            shutil.copy2(index, Path(scratch, "index"))
        git = user.using(GIT_INDEX_FILE=Path(scratch, "index"), GIT_OBJECT_DIRECTORY=store.path / "objects")
        changed = git.names(*LIST_CHANGES, *(f"--exclude={cache}" for cache in CACHES))
        files = {path for path in changed if not path.endswith(b"/")}  # Not a worktree or clone kept inside.
        return store.tree(record_paths(git, store.repo.root, sorted(files)))


def folder_tree(store: Store, folder: Path, under: str = "") -> Tree:
    with store.index("--empty") as empty:
        git = empty.using(GIT_WORK_TREE=folder)
        tree = store.tree(record_paths(git, folder, changed_paths(git, store)))
    return (
        store.compose(None, {f"{under}/{path}": entry for path, entry in tree.files.items()})
        if under
        else tree
    )


def repo_from(folder: Path | None, name: str) -> Repo:
    """A repo under RUNNER_HOME whose one commit holds the files of `folder`, or none."""
    draft = Path(tempfile.mkdtemp(dir=home("repos")))
    try:
        if folder:
            skipped = shutil.ignore_patterns(".git", *(cache.rstrip("/") for cache in CACHES))
            shutil.copytree(folder, draft, symlinks=True, ignore=skipped, dirs_exist_ok=True)
            folders.unlock(draft)
        git = Git(draft, NO_CONFIG | _NOBODY)
        git("init", "--quiet", "--template=", "--initial-branch=main")
        git("add", "--all")
        git("commit", "--quiet", "--allow-empty", "-m", f"Start {name}")
        start, number = git.line("rev-parse", "HEAD"), 0
        while True:
            path = draft.with_name(f"{name}-{start[:8]}" + (f"-{number}" if number else ""))
            with suppress(OSError):  # An earlier run made it.
                draft.rename(path)
            # One in which work has since been applied or checked out is no longer fresh.
            if (repo := Repo.find(path)).commit("HEAD") == start:
                return repo
            number += 1
    finally:
        folders.remove(draft)


def refuse_lfs(tree: Tree) -> None:
    """Only pointers to such files are in git, so checks would run on the wrong bytes."""
    for attributes in (path for path in tree.files if path.rpartition("/")[2] == ".gitattributes"):
        patterns = [
            row.split()[0] for row in tree.text(attributes).splitlines() if "filter=lfs" in row.split()[1:]
        ]
        folder = attributes.removesuffix(".gitattributes")
        anchored = (folder + p.lstrip("/") if "/" in p else f"{folder}**/{p}" for p in patterns)
        for path in tree.matching(*anchored) if patterns else ():
            if tree.read(path).startswith(_LFS_POINTER):
                raise InputError(f"{path} is stored in Git LFS, which runner does not support.")
