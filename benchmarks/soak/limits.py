"""Input past each stated limit is refused quickly, under a cap on the host's memory."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.soak.leftovers import Trial
from benchmarks.speed.timing import RUNNER
from runner.workspace.git import Git
from runner.workspace.store import MAX_FILES
from tests.support.repos import git, make_repo, write
from tests.support.runs import FILES, FIX, replay_task

MEMORY_KB, SECONDS = 2**20, 60


def trials(folder: Path) -> Iterator[Trial]:
    repo = make_repo(folder / "repo", FILES)
    with (folder / "huge.md").open("wb") as file:
        file.truncate(2**33)
    report = (
        '[checks]\ntests = { command = "grep -q right answer.txt && truncate -s 2G r.xml", report = "r.xml" }'
    )
    write(folder, {"report.toml": report})

    def agent(name: str, code: str, *more: str | Path) -> tuple[str | Path, ...]:
        return "run", replay_task(folder / name, code), "--model", "replay", *more

    fill = "import time\nfor n in range(99):\n    open(f'{n}.pyc', 'wb').write(bytes(2**26)); time.sleep(0.3)"
    cases: dict[str, tuple[str | Path, ...]] = {
        "A task file of 8 GiB": ("run", folder / "huge.md"),
        "A config file of 8 GiB": ("verify", "--config", folder / "huge.md"),
        "A patch of 8 GiB": ("verify", "--patch", folder / "huge.md"),
        "A tree of too many files": ("verify", "--head", _wide_commit(repo, MAX_FILES + 1)),
        "A change to 30,000 files": ("verify", "--head", _wide_commit(repo, 30_000)),
        "A report of 2 GiB": agent("report", FIX, "--config", folder / "report.toml"),
        "The agent writes a file of 8 GiB": agent("file", FIX + "; open('big', 'w').truncate(2**33)"),
        "The agent fills its disk allowance": agent("disk", fill),
    }
    for name, args in cases.items():
        began = time.monotonic()
        capped = ["sh", "-c", f'ulimit -d {MEMORY_KB}; RUNNER_DISK=500MB exec "$@"', "sh", str(RUNNER)]
        done = subprocess.run(
            [*capped, *args, "--repo", repo, "--json"], capture_output=True, text=True, timeout=5 * SECONDS
        )
        seconds, result = time.monotonic() - began, json.loads(done.stdout)
        promises = {
            "it passed": done.returncode,
            "it crashed": "Traceback" not in done.stderr + done.stdout,
            "it was slow": seconds < SECONDS,
        }
        why = result["reasons"][0].replace(f"{folder}/", "")[:110]
        yield (
            name,
            f"exit {done.returncode} in {seconds:.1f} s: {why}",
            [broken for broken, kept in promises.items() if not kept],
        )


def _wide_commit(repo: Path, files: int) -> str:
    plain = Git(repo)
    blob = plain.line("hash-object", "-w", "--stdin", stdin=b"x\n")
    rows = "".join(f"100644 blob {blob}\tfile-{number}\n" for number in range(files))
    tree = plain.line("mktree", stdin=plain("ls-tree", "HEAD") + rows.encode())
    return str(git(repo, "commit-tree", tree, "-p", "HEAD", "-m", "Wide"))
