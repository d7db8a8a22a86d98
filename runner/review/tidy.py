"""`runner discard` and `runner clean`. Neither touches a live run, or a commit that the user made."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from runner.errors import InputError, RunError
from runner.home import home
from runner.record.events import Saved, Started
from runner.record.log import Record
from runner.record.runs import find_run, is_live, run_folders
from runner.review.rows import Row, settle, stored_rows
from runner.review.screen import Line, Screen
from runner.review.standing import NOT_ON_USERS_BRANCHES, read_decision
from runner.review.stored import held
from runner.review.text import count
from runner.workspace import folders
from runner.workspace.git import Git
from runner.workspace.repo import Repo

DAY = 86400


class Chore(NamedTuple):
    what: str
    remove: Callable[[], object]


class Kept(NamedTuple):
    what: str
    why: str


def discard_runs(names: Sequence[str]) -> None:
    for folder in dict.fromkeys([find_run(name) for name in names]):
        with held(folder, alone=True):
            _do(_everything(folder), dry_run=False)


def discard_quietly(folder: Path) -> None:
    """For a run that is to be done again, and may have been killed before it wrote anything."""
    if not (folder / "events.jsonl").exists():
        folders.remove(folder)
        return
    with held(folder, alone=True):
        for chore in _everything(folder):
            if not isinstance(chore, Kept):
                chore.remove()


def clean_up(older_than: float | None, *, caches: bool, dry_run: bool) -> None:
    rows, done = list(stored_rows()), 0
    settle(rows)
    with_files = {_owner(path) for path in home("worktrees").iterdir()}
    for row in rows:
        folder = Path(row["run_dir"])
        with suppress(InputError, FileNotFoundError):  # It is live, or has just been discarded.
            old = older_than is not None and _age(folder / "events.jsonl") >= older_than * DAY
            if old or _landed(row) or folder.name in with_files:
                with held(folder, alone=True):
                    chores = _everything(folder) if old else _leftovers(folder, branch_too=_landed(row))
                    done += _do(chores, dry_run=dry_run)
    done += _do(_strays(), dry_run=dry_run)
    if caches:
        done += _do(_caches(), dry_run=dry_run)
    if not dry_run:
        done += _sweep(caches=caches)
    if not done:
        _say("Nothing to clean.")


def _do(chores: Iterator[Chore | Kept], *, dry_run: bool) -> int:
    done = 0
    for chore in chores:
        if isinstance(chore, Kept):
            _say(f"Kept {chore.what}: {chore.why}.", "warning")
            continue
        if not dry_run:
            chore.remove()
        _say(f"{'Would remove' if dry_run else 'Removed'} {chore.what}.")
        done += 1
    return done


def _everything(folder: Path) -> Iterator[Chore | Kept]:
    yield from _leftovers(folder, branch_too=True)
    yield Chore(f"run {folder.name}", partial(folders.remove, folder))


def _leftovers(folder: Path, *, branch_too: bool) -> Iterator[Chore | Kept]:
    record, started, repo = None, None, None
    with suppress(InputError, RunError):  # The record is damaged, or the repo is gone.
        record = Record(folder)
        started = record.last(Started)
        repo = Repo.find(started.contract.repo) if started else None
    for path in sorted(home("worktrees").iterdir()):
        if path.name == folder.name:
            yield _worktree(path, repo, started.contract.base if started else "")
        elif _owner(path) == folder.name:
            yield Chore(f"the checkout {path}", partial(folders.remove, path))
    if branch_too and record and record.branch and repo and (tip := repo.tip(record.branch)):
        yield _branch(repo, record, record.branch, tip)


def _worktree(folder: Path, repo: Repo | None, base: str) -> Chore | Kept:
    """A killed run's. Its finished turns are in the record, from which `continue` goes on."""
    path = folder / "workspace"
    listed = repo.git.line("worktree", "list", "--porcelain") if repo else ""
    if f"worktree {path}\n" in listed and f"worktree {path}\nHEAD {base}\n" not in listed:
        return Kept(f"the worktree {path}", "someone has committed there")

    def remove() -> None:
        folders.remove(folder)
        if repo:
            repo.forget_worktree(path)

    return Chore(f"the worktree {path}", remove)


def _branch(repo: Repo, record: Record, name: str, tip: str) -> Chore | Kept:
    if repo.is_checked_out(name):
        return Kept(f"the branch {name}", "it is checked out")
    others = (record.all(Started)[0].contract.base, f"--exclude={name}", "--branches")
    only_here = repo.git.line("rev-list", "--ignore-missing", tip, "--not", *others).split()
    if yours := set(only_here) - {saved.commit for saved in record.all(Saved)}:
        return Kept(f"the branch {name}", f"it alone holds {count(len(yours), 'commit')} of yours")
    delete = partial(repo.git, "update-ref", "-d", f"refs/heads/{name}", tip)
    return Chore(f"the branch {name} (it was {tip[:10]})", delete)


def _landed(row: Row) -> bool:
    """Whether the run still has its branch, and one of the user's own branches has the work."""
    if row["state"] == "applied" and row["has_branch"] and (decision := read_decision(row["run_dir"])):
        git = Git(Path(row["repo"]))
        return git.maybe("rev-list", "-1", decision.landed, *NOT_ON_USERS_BRANCHES) == ""
    return row["state"] == "merged"


def _strays() -> Iterator[Chore | Kept]:
    """Checkouts that belong to no run, such as a killed `doctor`'s. No sandbox lives for over a day."""
    for path in home("worktrees").iterdir():
        if _owner(path) is None and _age(path) > DAY and not _is_a_worktree(path):
            yield Chore(f"the checkout {path}", partial(folders.remove, path))


def _owner(checkout: Path) -> str | None:
    """A run's worktree is named by its id, and its other checkouts by that and a suffix."""
    names = (checkout.name, checkout.name.rpartition("-")[0])
    return next((name for name in names if name and (home("runs") / name).exists()), None)


def _is_a_worktree(checkout: Path) -> bool:
    pointer = checkout / "workspace/.git"
    return pointer.is_file() and pointer.stat().st_size > 0


def _caches() -> Iterator[Chore | Kept]:
    """All of these are made again on demand, but a live run has some of them mounted."""
    if any(map(is_live, run_folders())):
        yield Kept("the cached baselines and histories", "a run is still going")
        return
    for folder in map(home, ("baselines", "histories", "environments", "doctor", "executors")):
        if any(folder.iterdir()):
            yield Chore(f"the cache {folder}", partial(folders.remove, folder))


def _sweep(*, caches: bool) -> int:
    from runner.settings import load_settings
    from sandboxes.engines import choose_engine
    from sandboxes.protocol import SandboxError

    settings = load_settings({})
    try:
        engine = choose_engine(settings.sandbox, home("sandboxes"), settings.runtime)
        gone = {"abandoned container": engine.sweep(), "cached environment": caches and engine.drop_layers()}
    except SandboxError:
        _say("No engine answers, so no containers were looked for.", "quiet")
        return 0
    for noun, number in gone.items():
        if number:
            _say(f"Removed {count(number, noun)}.")
    return sum(gone.values())


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def _say(text: str, tone: str = "") -> None:
    Screen(sys.stdout).print([Line(text=text, tone=tone, fit="whole")])
