"""How our own time grows: every command at a usual size and at ten times that, and the three goals that
are measured against plain tools."""

import itertools
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.speed.timing import RUNNER, Row, figure, interleaved, report, scratch, timed
from runner import api
from runner.job import open_job
from runner.record.events import Turn
from runner.record.log import Record
from runner.request import Request
from runner.workspace.checkout import checkout
from runner.workspace.repo import Repo
from runner.workspace.store import Store
from tests.support.messages import MessagesServer
from tests.support.repos import git, make_repo, write
from tests.support.runs import FILES, FIX, replay_task

MANIFEST = """\
[project]
name = "sized"
version = "1"
[dependency-groups]
dev = ["pytest", "ruff", "mypy"]
[tool.pytest.ini_options]
pythonpath = ["."]
[tool.ruff.lint]
select = ["F"]
[tool.mypy]
files = ["calc.py"]
"""
RIGHT = "def add(a: int, b: int) -> int:\n    return a + b\n"


def main() -> None:
    with scratch() as folder:
        report([_verify(folder / "verify"), _snapshot(folder / "snapshot"), _late_turn(folder / "turns")])
        usual, tenfold = (_commands(folder / f"times-{times}", times) for times in (1, 10))
        print("\n| Command | Usual size | Ten times | Growth |\n|---|---|---|---|")
        for name, seconds in usual.items():
            print(f"| {name} | {figure(seconds)} | {figure(tenfold[name])} | {tenfold[name] / seconds:.1f} |")


def _sized_repo(path: Path, times: int) -> Path:
    """Usual is 1,000 files, 500 tests and 100 old findings."""
    files = {f"data/{number % 100}/{number}.txt": f"{number}\n" for number in range(1000 * times)}
    old = f"import pytest\n@pytest.mark.parametrize('n', range({500 * times}))\n"
    old += "def test_old(n):\n    assert n >= 0\n"
    make_repo(
        path,
        files
        | {"pyproject.toml": MANIFEST, "calc.py": RIGHT.replace("+", "-"), "tests/test_old.py": old}
        | {"debt.py": "".join(f"import unused_{number}\n" for number in range(100 * times))}
        | {"tests/test_add.py": "from calc import add\ndef test_add():\n    assert add(1, 2) == 3\n"},
    )
    return path


def _verify(path: Path) -> Row:
    repo = _sized_repo(path / "repo", 1)
    write(repo, {"calc.py": RIGHT})
    with open_job(Request(repo=repo, include_uncommitted=True), path / "job") as job:
        environment, contract = job.environment(print), job.contract

        def plainly() -> tuple[float]:
            with (
                checkout(
                    job.store, contract.base, job.store.tree(contract.start), environment.owner
                ) as files,
                environment.start(files) as sandbox,
            ):
                environment.prepare(sandbox)
                return (
                    1 + sum(sandbox.run(check.command, timeout=600).seconds for check in contract.checks),
                )

        ours, checks = interleaved(5, lambda: (timed(RUNNER, "verify", "--repo", repo).seconds,), plainly)
    return Row("verify, warm baseline", ours[0], checks[0], "its checks in turn, plus 1 s", 1)


def _snapshot(path: Path) -> Row:
    repo = make_repo(path / "repo", {f"{n % 500}/{n}.txt": f"{n}\n" for n in range(50_000)})
    found, edits = Repo.find(repo), itertools.count()
    base = found.commit("HEAD")

    def after_an_edit(folder: Path, snapshot: Callable[[], object]) -> tuple[float]:
        write(folder, {"7/7.txt": f"edit {next(edits)}\n"})
        time.sleep(1.1)  # Git reads again every file that is as new as its index.
        return (_seconds(snapshot),)

    def plain_git() -> None:
        for command in (["add", "--all"], ["write-tree"]):
            subprocess.run(["git", "-C", repo, *command], check=True, capture_output=True)

    with Store(path / "git", found) as store, checkout(store, base, store.tree(base), None) as files:
        ours, plain = interleaved(
            7, partial(after_an_edit, files.path, files.snapshot), partial(after_an_edit, repo, plain_git)
        )
    return Row("Snapshot of one edit among 50,000 files", ours[0], plain[0], "git add and write-tree", 1.5)


def _late_turn(path: Path) -> Row:
    """From the end of one reply to the start of the next model call, so without sending the history."""
    with MessagesServer([f"print({number})" for number in range(510)], keep=False) as server:
        repo = make_repo(path, FILES)
        result = api.run("Count", repo=repo, endpoint=server.url, max_turns=510, max_cost=1000)
    turns = Record(result.run_dir).all(Turn)
    gaps = [later.at - later.seconds - turn.at for turn, later in itertools.pairwise(turns)]
    return Row("Turn 500, without the model call", median(gaps[495:505]), median(gaps[2:12]), "turn 5", 2)


def _commands(path: Path, times: int) -> dict[str, float]:
    """Usual is also 20 turns, a diff of 20 files and 2,000 lines, and 8 trials."""
    repo = _sized_repo(path / "repo", times)
    body = "".join(f"VALUE_{line} = {line}\n" for line in range(100))
    turns = [f"open('new_{number}.py', 'w').write({body!r} + '# {number}')" for number in range(20 * times)]
    task = replay_task(path / "task", *turns, f"open('calc.py', 'w').write({RIGHT!r})")
    small = replay_task(path / "small", FIX)
    play = ("--model", "replay", "--max-turns", "1000")
    timed(RUNNER, "doctor", "--repo", repo)
    seconds = {"doctor": timed(RUNNER, "doctor", "--repo", repo).seconds}
    seconds["run"] = timed(RUNNER, "run", task, "--repo", repo, *play).seconds
    branch = git(repo, "branch", "--list", "runner/*")
    commands: dict[str, tuple[str | Path, ...]] = {
        **{name: (name, "last") for name in ("show", "diff")},
        "report": ("report", "last", "--out", path / "report.html"),
        "export": ("export", "last", "--format", "atif"),
        "apply": ("apply", "last"),
        "discard": ("discard", "last"),
        "verify": ("verify", "--repo", repo, "--base", git(repo, "rev-parse", "HEAD"), "--head", "HEAD"),
        "batch": (
            "batch",
            small,
            "--repo",
            make_repo(path / "tiny", FILES),
            *play,
            "--repeat",
            str(8 * times),
            "--out",
            path / "out",
        ),
        "compare": ("compare", path / "out", path / "out"),
        "list": ("list",),
        "clean": ("clean",),
    }
    seconds["api.verify"] = _seconds(lambda: api.verify(repo=repo, head=branch))
    timed(RUNNER, "discard", "last")
    return seconds | {name: timed(RUNNER, *args).seconds for name, args in commands.items()}


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


if __name__ == "__main__":
    main()
