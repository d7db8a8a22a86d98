"""A run as the commands find it: its record, its result, and its branch as that stands now."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self

from runner.errors import InputError
from runner.record.events import Attempt, Installed, Saved, Snapshot, Started
from runner.record.log import Record
from runner.record.result import result_of
from runner.record.runs import find_run, is_live
from runner.review import facts
from runner.review.standing import Branches, State, read_decision
from runner.workspace.repo import Repo
from runner.workspace.store import Store


class StoredRun:
    def __init__(self, folder: Path) -> None:
        self.id, self.folder, self.record = folder.name, folder, Record(folder)
        if not (started := self.record.last(Started)):
            raise InputError(f"Run {self.id} has recorded nothing yet.")
        self.started, self.contract = started, started.contract
        self.result = result_of(self.record)
        self.branches = Branches(self.contract.repo, [self.record.branch])
        self.decision = read_decision(folder)

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(find_run(name))

    @cached_property
    def outcome(self) -> str:
        if is_live(self.folder):
            return "running"
        return "unverified" if self.result.verdict and self.unverified else facts.outcome(self.result)

    @cached_property
    def unverified(self) -> bool:
        return self.branches.changed(self.result.branch, self.result.commit)

    @property
    def state(self) -> State | None:
        """None for `verify`, which leaves nothing to decide."""
        result = self.result
        return self.branches.state(result.branch, result.commit, self.decision) if result.model else None

    @property
    def tree(self) -> str:
        """The last files that the record knows."""
        known = [event for event in self.record.events if isinstance(event, Saved | Snapshot | Attempt)]
        return known[-1].tree if known else self.contract.start

    @property
    def claim(self) -> str:
        return self.record.claim(self.tree)

    @property
    def added_packages(self) -> list[str]:
        return list(dict.fromkeys(event.package for event in self.record.all(Installed)))

    @property
    def has_secrets(self) -> bool:
        """Then its git objects may hold what was masked in its record and its patch."""
        return any(g.startswith("secret:") for each in self.record.all(Started) for g in each.grants)

    @contextmanager
    def store(self) -> Iterator[Store | None]:
        """None once the repo, whose objects it borrows, has gone or lost the base."""
        try:
            repo = Repo.find(self.contract.repo)
            repo.commit(self.contract.base)
        except InputError:
            yield None
        else:
            with Store(self.folder / "git", repo) as store:
                yield store

    def patch(self) -> bytes | None:
        """None if the run has saved none, and its files so far cannot be shown."""
        saved = self.record.last(Saved)
        if saved and saved.tree == self.tree:
            return (self.folder / "diff.patch").read_bytes()
        with self.store() as store:
            return (
                store.diff(self.contract.base, self.tree, "--binary")
                if store and not self.has_secrets
                else None
            )

    def work(self) -> tuple[str, str]:
        """The branch and its tip, for commands that hand the work on."""
        branch = self.result.branch
        if not self.result.model:
            raise InputError(f"Run {self.id} only judged a change, so it has no branch.")
        if not self.result.stop:
            raise InputError(f"Run {self.id} was killed. `runner continue {self.id}` finishes it.")
        if not branch or not (self.result.files or self.unverified):
            raise InputError(f"Run {self.id} changed nothing.")
        if not (tip := self.branches.tips.get(branch)):
            raise InputError(f"The branch {branch} is gone. `runner diff {self.id}` still gives the change.")
        return branch, tip


@contextmanager
def held(folder: Path, *, alone: bool = False) -> Iterator[None]:
    """Keep a run from being continued or discarded meanwhile. A live run cannot be held."""
    with (folder / "events.jsonl").open("rb") as log:
        try:
            fcntl.flock(log, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Run {folder.name} is still going, or another command is using it.") from None
        yield
