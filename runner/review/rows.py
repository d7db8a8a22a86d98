"""One row for each stored run. Thousands are read at a time, so a row is plain data from result.json."""

# ruff: noqa: PTH116, PTH123 (pathlib would double the time)
import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypedDict

from runner.errors import InputError
from runner.record.runs import is_live, run_folders
from runner.review.standing import Branches, State, read_decision

MOST_OVERLAPS = 10


class Row(TypedDict):
    run_id: str
    title: str
    outcome: str
    """The verdict, or what is shown in its place."""
    verdict: str | None
    first_attempt: str | None
    reason: str | None
    state: State | None
    repo: str
    batch: str | None
    model: str | None
    branch: str | None
    has_branch: bool
    commit: str | None
    started_at: float
    cost_usd: float | None
    files: list[str]
    added: int
    removed: int
    overlaps: list[str]
    """The newest other runs, of those listed, that wait with changes to the same files."""
    run_dir: str


def stored_rows() -> Iterator[Row]:
    """Newest first, as each run ended: `settle` adds what has happened since."""
    for folder in run_folders():
        yield _finished(folder) or _unfinished(folder)


def settle(rows: Sequence[Row]) -> None:
    names = defaultdict(list)
    for row in rows:
        names[row["repo"]].append(row["branch"])
    branches = {repo: Branches(Path(repo), names[repo]) for repo in names}
    for row in rows:
        if row["model"]:
            repo, branch, commit = branches[row["repo"]], row["branch"], row["commit"]
            row["state"] = repo.state(branch, commit, read_decision(row["run_dir"]))
            row["has_branch"] = branch in repo.tips
            if row["verdict"] and repo.changed(branch, commit):
                row["outcome"] = "unverified"


def mark_overlaps(rows: Sequence[Row]) -> None:
    waiting = [row for row in rows if row["state"] == "waiting"]
    touching = defaultdict(list)
    for row in waiting:
        for path in row["files"]:
            touching[row["repo"], path].append(row["run_id"])
    for row in waiting:
        others = {run: 0 for path in row["files"] for run in touching[row["repo"], path][: MOST_OVERLAPS + 1]}
        others.pop(row["run_id"], None)
        row["overlaps"] = list(islice(others, MOST_OVERLAPS))


def _finished(folder: Path) -> Row | None:
    with suppress(OSError, ValueError, KeyError), open(f"{folder}/result.json", "rb", buffering=0) as file:
        continued = os.stat(f"{folder}/events.jsonl").st_mtime_ns > os.fstat(file.fileno()).st_mtime_ns
        return None if continued else _row(folder, json.loads(file.read().decode()), "interrupted")
    return None


def _unfinished(folder: Path) -> Row:
    from runner.review.stored import StoredRun

    try:
        run = StoredRun(folder)
        return _row(folder, run.result.model_dump(mode="json"), run.outcome)
    except (InputError, OSError) as error:
        blank = defaultdict(lambda: None, title="", repo="", started_at=0, files=[], reasons=[str(error)])
        return _row(folder, blank, "running" if folder.exists() and is_live(folder) else "damaged")


def _row(folder: Path, result: dict[str, Any], unjudged: str) -> Row:
    files = result["files"]
    return {
        "run_id": folder.name,
        "title": result["title"],
        "outcome": result["verdict"] or unjudged,
        "verdict": result["verdict"],
        "first_attempt": result["first_attempt"],
        "reason": result["reasons"][0] if result["reasons"] else None,
        "state": None,
        "repo": result["repo"],
        "batch": result["batch"],
        "model": result["model"],
        "branch": result["branch"],
        "has_branch": False,
        "commit": result["commit"],
        "started_at": result["started_at"],
        "cost_usd": result["cost_usd"],
        "files": [file["path"] for file in files],
        "added": sum(file["added"] or 0 for file in files),
        "removed": sum(file["removed"] or 0 for file in files),
        "overlaps": [],
        "run_dir": str(folder),
    }
