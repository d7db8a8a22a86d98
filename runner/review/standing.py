"""What has become of a run's work since it ended. It imports little, so that listing stays quick."""

import json
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from runner.text import write_whole
from runner.workspace.git import Git

NOT_ON_USERS_BRANCHES = ("--not", "--exclude=runner/*", "--branches")
_MOST_NAMED = 200

State = Literal["waiting", "applied", "proposed", "merged", "dropped"]
"""`merged` is by the user's own hand, and `dropped` means that the branch is gone."""


class Decision(NamedTuple):
    state: State
    saved: str
    """The run's commit at the time. A run that goes on makes another, and waits again."""
    landed: str
    """The commit that was put on the user's branch, or pushed."""
    where: str
    """That branch, or the pull request's address."""

    def write(self, folder: Path) -> None:
        write_whole(folder / "decision.json", json.dumps(self._asdict()))


def read_decision(folder: Path | str) -> Decision | None:
    try:
        with open(f"{folder}/decision.json", "rb") as file:  # noqa: PTH123 (once for each listed run)
            return Decision(**json.load(file))
    except FileNotFoundError:
        return None


class Branches:
    """Some runs' branches in one repo, each question asked of git once. A repo that is gone has none."""

    def __init__(self, repo: Path, names: Collection[str | None]) -> None:
        self.git = Git(repo)
        self._refs = [f"refs/heads/{name}" for name in names if name]

    @cached_property
    def tips(self) -> dict[str, str]:
        refs = self._refs if len(self._refs) <= _MOST_NAMED else ["refs/heads/runner"]
        rows = refs and self.git.maybe("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", *refs)
        return dict(row.split(" ") for row in (rows or "").splitlines())

    @cached_property
    def unmerged(self) -> frozenset[str]:
        """Those of their commits that no branch of the user's holds."""
        tips = "\n".join(self.tips.values()).encode()
        return frozenset(self.git.line("rev-list", "--stdin", *NOT_ON_USERS_BRANCHES, stdin=tips).split())

    def changed(self, branch: str | None, commit: str | None) -> bool:
        """Whether `branch` now holds other files than `commit`, which the run left there."""
        tip = self.tips.get(branch) if branch else None
        return (
            tip not in (None, commit)
            and self.git.maybe("diff-tree", "--quiet", f"{commit}", f"{tip}") is None
        )

    def state(self, branch: str | None, commit: str | None, decision: Decision | None) -> State:
        tip = self.tips.get(branch) if branch else None
        if tip and tip not in self.unmerged and not (decision and decision.state == "applied"):
            return "merged"
        if decision and decision.saved == commit:
            return decision.state
        return "dropped" if branch and not tip else "waiting"
