"""Us and the peers, in turns, on the same engine and image, with our default safety on."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.speed.timing import RUNNER, Row, interleaved, report, scratch, timed
from runner.job import open_job
from runner.request import Request
from runner.settings import DEFAULT_MODEL
from runner.workspace.checkout import checkout
from tests.support.messages import MessagesServer
from tests.support.repos import make_repo, write
from tests.support.runs import FILES, FIX

PEERS = Path(__file__).parents[2] / ".bench/peers"
DRIVER = (PEERS / "bin/python", Path(__file__).with_name("peer_driver.py"))
TURNS, TASKS, JOBS, STORED_RUNS = 20, 32, 4, 5000
OUR_TURNS = [*(f"print({turn})" for turn in range(TURNS - 2)), FIX, "submit('Done')"]
MINI_TURNS = [
    *(f"python3 -c 'print({turn})'" for turn in range(TURNS - 2)),
    f'python3 -c "{FIX}"',
    "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT",
]
MINI_OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "MSWEA_CONFIGURED": "true",
    "MSWEA_COST_TRACKING": "ignore_errors",
    "BENCH_MODEL": DEFAULT_MODEL,
}


def main() -> None:
    _uv("venv", "--allow-existing", "--python", sys.executable, PEERS)
    _uv("pip", "install", "--compile-bytecode", "--python", PEERS, "mini-swe-agent", "swe-rex", "aiohttp")
    with scratch() as folder:
        os.environ.update(MINI_OFFLINE, MSWEA_GLOBAL_CONFIG_DIR=str(folder / "mini"))
        repo = make_repo(folder / "repo", FILES)
        rows, image = _sandboxes(repo, folder)
        report([*rows, *_runs(repo, folder, image), *_quick_commands()])


def _sandboxes(repo: Path, folder: Path) -> tuple[list[Row], str]:
    with open_job(Request(repo=repo, flags={"sandbox": "docker"}), folder / "job") as job:
        environment, contract = job.environment(print), job.contract
        image = environment.spec.root
        with (
            checkout(job.store, contract.base, job.store.tree(contract.start), environment.owner) as files,
            _rex_server(image) as port,
        ):

            def ours() -> tuple[float, float]:
                time.sleep(1)  # For the last container's removal.
                times = [time.perf_counter()]
                with environment.start(files) as sandbox:
                    for _ in range(11):
                        if sandbox.python("print(1)", timeout=10).text.strip() != "1":
                            sys.exit("The action gave no result.")
                        times.append(time.perf_counter())
                return times[1] - times[0], median(b - a for a, b in pairwise(times[1:]))

            us, mini, rex = interleaved(
                7, ours, lambda: _driven("mini_sandbox", image), lambda: _driven("rex_action", port)
            )
    return [
        Row("Sandbox start to first result", us[0], mini[0], "mini-swe-agent", 0.5),
        Row("One action", us[1], *min((mini[1], "mini-swe-agent"), (rex[0], "SWE-ReX")), 0.1),
    ], image


def _runs(repo: Path, folder: Path, image: str) -> list[Row]:
    write(folder / "suite", {f"task-{number}.md": "Make the answer right." for number in range(TASKS)})
    with MessagesServer(OUR_TURNS, keep=False) as ours, MessagesServer(MINI_TURNS, keep=False) as theirs:

        def us(*args: str | Path) -> tuple[float, float]:
            done = timed(RUNNER, *args, "--repo", repo, "--json", env=ours.env)
            found = json.loads(done.output[done.output.index('\n{"') :])
            if {(run["verdict"], run["turns"]) for run in found.get("trials", [found])} != {("pass", TURNS)}:
                sys.exit(f"A run did not pass in {TURNS} turns:\n{done.output[-2000:]}")
            return done.seconds, done.megabytes

        def mini(tasks: int, jobs: int) -> tuple[float, float]:
            done = timed(*DRIVER, "mini_tasks", image, str(tasks), str(jobs), env=theirs.env)
            return done.seconds, done.megabytes

        one = interleaved(7, lambda: us("run", "Make the answer right."), lambda: mini(1, 1))
        many = interleaved(
            2, lambda: us("batch", folder / "suite", "--jobs", str(JOBS)), lambda: mini(TASKS, JOBS)
        )
    return [
        Row(f"Whole process, {TURNS} turns", one[0][0], one[1][0], "mini-swe-agent", 0.5),
        Row("Its peak memory", one[0][1], one[1][1], "mini-swe-agent", 0.6, unit="MB"),
        Row(f"A batch of {TASKS} such tasks, {JOBS} jobs", many[0][0], many[1][0], "mini-swe-agent", 0.5),
    ]


def _quick_commands() -> list[Row]:
    runs = Path(os.environ["RUNNER_HOME"], "runs")
    stored = list(runs.iterdir())
    for number in range(len(stored), STORED_RUNS):
        copy, original = runs / f"{number:08x}", stored[number % len(stored)]
        copy.mkdir()
        for name in ("events.jsonl", "result.json"):
            (copy / name).write_text((original / name).read_text().replace(original.name, copy.name))
    commands = ((RUNNER, "--help"), (RUNNER, "list"), (PEERS / "bin/mini", "--help"))
    usage, listing, mini = interleaved(
        11, *(lambda command=command: (timed(*command).seconds,) for command in commands)
    )
    return [
        Row("--help", usage[0], mini[0], "mini-swe-agent", 0.5),
        Row(f"list with {STORED_RUNS:,} runs", listing[0], mini[0], "mini-swe-agent's --help", 1),
    ]


@contextmanager
def _rex_server(image: str) -> Iterator[str]:
    """SWE-ReX in the same image. It needs the host's network, and listens on the loopback only."""
    version = timed("docker", "run", "--rm", "--network=none", image, "python3", "-V").output.split()[-1]
    packages = PEERS.with_name(f"rex-{version}")
    _uv(
        "pip",
        "install",
        "--target",
        packages,
        "--python-version",
        version,
        "--python-platform",
        "linux",
        "swe-rex",
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    options = (
        "--rm",
        "--detach",
        "--init",
        "--network=host",
        f"--volume={packages}:/rex:ro",
        "--env=PYTHONPATH=/rex",
    )
    server = ("python3", "-m", "swerex", "--host", "127.0.0.1", "--port", port, "--auth-token", "dummy")
    container = timed("docker", "run", *options, image, *server).output.split()[-1]
    try:
        yield port
    finally:
        timed("docker", "kill", container)


def _driven(*args: str) -> tuple[float, ...]:
    figures = next(line for line in timed(*DRIVER, *args).output.splitlines() if line.startswith("figures "))
    return tuple(map(float, figures.split()[1:]))


def _uv(*args: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *args], check=True)


if __name__ == "__main__":
    main()
