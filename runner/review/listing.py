"""`runner list`: the runs to choose among."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from runner.review.rows import Row, mark_overlaps, settle, stored_rows
from runner.review.screen import Line, Screen, columns, note
from runner.review.text import age, count, one_line, some
from runner.workspace.git import Git


def select(repo: Path | None, batch: str | None, limit: int | None, *, unreviewed: bool) -> list[Row]:
    """Older runs are not read once there are enough."""
    # The repo may be gone by now, and its runs are still wanted.
    root = repo and (Git(repo).maybe("rev-parse", "--show-toplevel") or str(repo.resolve()))
    candidates = (
        row
        for row in stored_rows()
        if (not root or row["repo"] == root) and (not batch or (row["batch"] or "").startswith(batch))
    )
    rows: list[Row] = []
    wanted = limit
    while (not limit or len(rows) < limit) and (more := list(islice(candidates, wanted))):
        settle(more)
        rows += [row for row in more if not unreviewed or row["state"] == "waiting"]
        wanted = wanted and wanted * 4
    mark_overlaps(rows[:limit])
    return rows[:limit]


def print_listing(rows: Sequence[Row], limit: int | None, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(rows))
        return
    screen = Screen(sys.stdout)
    screen.print(_lines(rows, roomy=screen.is_terminal) if rows else [Line(text="No runs.")])
    if len(rows) == limit:
        note(f"These are the newest {limit}. --limit 0 lists all.")


def _lines(rows: Sequence[Row], *, roomy: bool) -> Iterator[Line]:
    """A pipe gets one line for each run; a terminal gets the details underneath."""
    now, width = time.time(), max(len(row["outcome"]) for row in rows) + 2
    several_repos = len({row["repo"] for row in rows}) > 1
    heads = columns([(row["run_id"], one_line(row["title"])) for row in rows])
    for row, head in zip(rows, heads, strict=True):
        outcome, files = row["outcome"], row["files"]
        size = f"{count(len(files), 'file')}, +{row['added']} -{row['removed']}" if files else "no change"
        about = [
            age(now - row["started_at"]) if row["started_at"] else "",
            row["repo"].rpartition("/")[2] if several_repos else "",
            size if files or row["verdict"] else "",
            row["model"] or ("verify" if row["repo"] else ""),
            f"first attempt {row['first_attempt']}" if outcome == "pass" != row["first_attempt"] else "",
            row["state"] if row["state"] != "waiting" else "",
        ]
        details = [
            (" · ".join(filter(None, about)), "quiet"),
            (one_line(row["reason"], 200) if row["reason"] else "", ""),
            (f"same files as {some(row['overlaps'], 3)}" if row["overlaps"] else "", "warning"),
        ]
        if roomy:
            yield Line(outcome.ljust(width), head, "strong", outcome, "cut")
            yield from (Line(" " * width, text, tone, fit="cut") for text, tone in details if text)
        else:
            yield Line(outcome.ljust(width), " · ".join([head, *(text for text, _ in details if text)]))
