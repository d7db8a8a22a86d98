"""Merging in a run's own git dir, which has no merge driver and none of the user's files."""

from runner.errors import RunError
from runner.workspace.git import identity
from runner.workspace.store import Store


class Conflict(Exception):
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths


def picked(store: Store, since: str, commit: str, onto: str) -> str:
    """The tree `onto`, with what changed from the commit `since` to `commit`."""
    base, theirs = store.tree(since).id, store.tree(commit).id
    if onto == base:
        return theirs
    # Before git 2.40 merge-tree cannot be told the merge base, so both sides are made children of it.
    git = store.git.using(**identity())
    sides = [git.line("commit-tree", tree, "-p", since, "-m", "side") for tree in (onto, theirs)]
    with git.open("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides) as merge:
        out, errors = merge.communicate()
    if not out:
        raise RunError(
            f"git could not merge, which takes git 2.38 or later. {errors.decode(errors='replace')}"
        )
    tree, *conflicts = out.split(b"\0")[:-1]
    if merge.returncode:
        raise Conflict([store.name(path) for path in conflicts])
    return tree.decode()


def rebased(store: Store, base: str, tip: str, onto: str) -> str:
    """The commits from `base` to `tip`, and none under `base`, picked onto the commit `onto`."""
    if is_ancestor(store, base, onto) and is_ancestor(store, onto, tip):
        return tip
    commits = store.git.line("rev-list", "--reverse", "--first-parent", tip, f"^{base}", f"^{onto}")
    for commit in commits.split():
        before = store.tree(onto).id
        if (tree := picked(store, f"{commit}^", commit, before)) != before:
            about = store.git.line("log", "-1", "--date=raw", "--format=format:%an%n%ae%n%ad%n%B", commit)
            name, email, date, message = about.split("\n", 3)
            author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
            onto = store.commit(tree, onto, f"{message}\n", **author)
    return onto


def is_ancestor(store: Store, older: str, newer: str) -> bool:
    return store.git.maybe("merge-base", "--is-ancestor", older, newer) is not None
