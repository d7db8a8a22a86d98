"""A run's commits on top of another commit. It happens in the run's own git dir, where no merge driver
is configured, and it touches no file of the user's."""

from runner.errors import InputError, RunError
from runner.review.text import some
from runner.workspace.store import Store


def rebased(store: Store, base: str, tip: str, onto: str) -> str:
    """The commits from `base` to `tip`, and none under `base`, picked onto `onto`."""
    if is_ancestor(store, base, onto) and is_ancestor(store, onto, tip):
        return tip
    for commit in store.git.line(
        "rev-list", "--reverse", "--first-parent", tip, f"^{base}", f"^{onto}"
    ).split():
        tree = _picked(store, commit, onto)
        if tree != store.git.line("rev-parse", f"{onto}^{{tree}}"):
            onto = store.commit(tree, onto, store.read(commit).partition(b"\n\n")[2].decode(errors="replace"))
    return onto


def is_ancestor(store: Store, older: str, newer: str) -> bool:
    return store.git.maybe("merge-base", "--is-ancestor", older, newer) is not None


def _picked(store: Store, commit: str, onto: str) -> str:
    # Before git 2.40 merge-tree cannot be told the merge base, so `onto` is made a sibling of `commit`.
    git = store.git.using(**store.repo.identity())
    sibling = git.line("commit-tree", f"{onto}^{{tree}}", "-p", f"{commit}^", "-m", "onto")
    with git.open(
        "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", sibling, commit
    ) as merge:
        out, errors = merge.communicate()
    if not out:
        raise RunError(
            f"git could not merge, which takes git 2.38 or later. {errors.decode(errors='replace')}"
        )
    tree, *conflicts = out.split(b"\0")[:-1]
    if merge.returncode:
        raise InputError(
            f"The work conflicts with your branch in {some([store.name(path) for path in conflicts], 10)}. "
            f"Nothing was changed. To resolve it by hand: git cherry-pick {commit[:12]}"
        )
    return tree.decode()
