"""200 trials at 16 jobs, killed halfway and resumed."""

import os
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.soak.leftovers import Trial, leftovers
from benchmarks.speed.timing import RUNNER
from runner.batch.trials import Batch
from tests.support.repos import git, make_repo
from tests.support.runs import FILES, FIX, replay_task

TASKS, REPEATS, JOBS = 20, 10, 16


def trials(folder: Path) -> Iterator[Trial]:
    repo = make_repo(folder / "repo", FILES)
    for number in range(TASKS):
        replay_task(folder / f"suite/{number}", FIX if number % 2 else "1")
    command: list[str | Path] = [RUNNER, "batch", folder / "suite", "--repo", repo, "--out", folder / "out"]
    command += ["--model", "replay", "--repeat", str(REPEATS), "--jobs", str(JOBS)]
    total, memory, pids = TASKS * REPEATS, {}, []
    for last in (total // 2, None):
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            pids.append(process.pid)
            for line in process.stderr or ():
                if (done := line.partition("/")[0]).isdigit():
                    memory[int(done)] = _megabytes(process.pid)
                    if int(done) == last:
                        process.kill()
    subprocess.run(
        [RUNNER, "clean"], stdout=subprocess.DEVNULL, check=True
    )  # For what SIGKILL cut off before it started.

    verdicts = Counter(outcome.verdict for outcome in Batch(folder / "out").outcomes)
    home, early, late = Path(os.environ["RUNNER_HOME"]), memory[total * 7 // 10], memory[total - 1]
    promises = {
        "a trial has the wrong verdict": verdicts == {"pass": total // 2, "fail": total // 2},
        "not one run for each trial": len(list(home.glob("runs/*"))) == total,
        "not one branch for each trial": len(git(repo, "branch", "--list", "runner/*").splitlines()) == total,
        "memory grows": late < early * 1.2,
    }
    problems = [broken for broken, kept in promises.items() if not kept]
    problems += [problem for pid in pids for problem in leftovers(pid, home, repo)]
    yield (
        f"{total} trials at {JOBS} jobs, killed halfway",
        f"{early:.0f} MB at 70%, {late:.0f} MB at the end",
        problems,
    )


def _megabytes(pid: int) -> float:
    return int(subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True).stdout or 0) / 1024
