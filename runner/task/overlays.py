"""A task's test folders as trees, and the rule that the agent cannot read what is meant to be hidden."""

from pathlib import Path

from runner.errors import InputError
from runner.task.contract import Contract, Overlay
from runner.task.task import Task
from runner.workspace.sources import folder_tree
from runner.workspace.store import Store
from runner.workspace.tree import Tree


def task_overlays(task: Task, store: Store) -> tuple[Overlay, ...]:
    overlays = []
    if task.tests:
        overlays.append(Overlay(author="task", tree=_tests(store, task.tests).id))
    if task.hidden_tests:
        overlays.append(Overlay(author="hidden", tree=_tests(store, task.hidden_tests).id))
    return tuple(overlays)


def refuse_readable(task: Task, contract: Contract, store: Store) -> None:
    tree = store.tree(contract.start)
    for name, path in (("hidden tests", task.hidden_tests), ("solution", task.solution)):
        if path is None:
            continue
        if path.is_file():
            patch = path.read_bytes()
            copied = bool(patch.strip()) and store.blob(patch).blob in {e.blob for e in tree.files.values()}
        else:
            hidden = next(overlay.tree for overlay in contract.overlays if overlay.author == "hidden")
            copied = _holds_copies(tree, store.tree(hidden))
        if copied or _in_history(store, contract.base, path):
            raise InputError(
                f"The agent could read the task's {name} ({path}) in the base commit, its history or the "
                "given tests. Keep them outside these."
            )


def _tests(store: Store, folder: Path) -> Tree:
    tree = folder_tree(store, folder)
    if not tree.files:
        raise InputError(f"The folder of tests {folder} holds no file.")
    return tree


def _holds_copies(base: Tree, hidden: Tree) -> bool:
    """Hidden tests often come with unchanged files of the repo; it is the new ones that must be secret."""
    new = {entry.blob: path for path, entry in hidden.files.items() if base.files.get(path) != entry}
    copies = (
        path
        for path, entry in base.files.items()
        if entry.blob in new and path.endswith(f"/{new[entry.blob]}")
    )
    return not new or any(base.read(path).strip() for path in copies)


def _in_history(store: Store, base: str, path: Path) -> bool:
    if not path.is_relative_to(store.repo.root):
        return False
    inside = f":(literal){path.relative_to(store.repo.root)}"
    return bool(store.git("rev-list", "-1", "--full-history", base, "--", inside))
