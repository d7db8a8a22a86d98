"""What a process of ours has left behind."""

import time
from pathlib import Path

from benchmarks.speed.timing import timed
from sandboxes.docker.containers import PID_LABEL
from tests.support.repos import git

Trial = tuple[str, str, list[str]]
"""Its name, what happened, and the promises that it broke."""


def containers(pid: int) -> list[str]:
    return timed("docker", "ps", "--all", "--quiet", f"--filter=label={PID_LABEL}={pid}").output.split()


def leftovers(pid: int, home: Path, repo: Path) -> list[str]:
    deadline = time.monotonic() + 15
    while containers(pid) and time.monotonic() < deadline:
        time.sleep(0.2)
    found = {
        "containers": containers(pid),
        "checkouts": list(home.glob("worktrees/*")),
        "worktrees": git(repo, "worktree", "list").splitlines()[1:],
        "locks": [*repo.glob(".git/**/*.lock"), *home.glob("runs/**/*.lock"), *home.glob("baselines/*.lock")],
    }
    return [f"{len(left)} {what} left" for what, left in found.items() if left]
