"""Us and the peers, in turns, on the same engine and image, with our default safety on."""

import json
import os
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.speed import installed
from benchmarks.speed.timing import RUNNER, Row, interleaved, report, scratch, timed
from runner.job import open_job
from runner.request import Request
from runner.workspace.checkout import checkout
from tests.support.messages import MessagesServer, Says
from tests.support.repos import make_repo, write
from tests.support.runs import FILES, FIX

TURNS, TASKS, JOBS, STORED_RUNS = 20, 32, 4, 5000
TASK = "Make the answer right."
ACTIONS = [*(f"print({turn})" for turn in range(TURNS - 2)), FIX]
"""Each side's last turn then ends the run, in that side's own way."""
COMMANDS = [shlex.join(["python3", "-c", action]) for action in ACTIONS]
OUR_TURNS = [*ACTIONS, "submit('Done')"]


def main() -> None:
    with scratch() as folder:
        os.environ.update(installed.OFFLINE)
        report(_rows(make_repo(folder / "repo", FILES), folder))


def _rows(repo: Path, folder: Path) -> Iterator[Row]:
    rows, image = _sandboxes(repo, folder)
    yield from rows
    yield from _runs(repo, folder, image)
    yield from _frameworks(repo, folder, image)
    yield from _quick_commands()


def _sandboxes(repo: Path, folder: Path) -> tuple[list[Row], str]:
    with open_job(Request(repo=repo, flags={"sandbox": "docker"}), folder / "job") as job:
        environment, contract = job.environment(print), job.contract
        image = environment.spec.root
        with (
            checkout(job.store, contract.base, job.store.tree(contract.start), environment.owner) as files,
            installed.rex_server(image) as port,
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
                7,
                ours,
                partial(_figures, *installed.script("mini"), "sandbox", image),
                partial(_figures, *installed.script("rex"), port),
            )
    return [
        Row("Sandbox start to first result", us[0], mini[0], "mini-swe-agent", 0.5),
        Row("One action", us[1], *min((mini[1], "mini-swe-agent"), (rex[0], "SWE-ReX")), 0.1),
    ], image


def _runs(repo: Path, folder: Path, image: str) -> list[Row]:
    write(folder / "suite", {f"task-{number}.md": TASK for number in range(TASKS)})
    mini, mini_turns = installed.script("mini"), [*COMMANDS, "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"]
    one = interleaved(
        7, partial(_ours, repo, "run", TASK), partial(_theirs, mini_turns, *mini, "tasks", image, "1", "1")
    )
    many = interleaved(
        2,
        partial(_ours, repo, "batch", folder / "suite", "--jobs", str(JOBS)),
        partial(_theirs, mini_turns, *mini, "tasks", image, str(TASKS), str(JOBS)),
    )
    return [
        Row(f"Whole process, {TURNS} turns", one[0][0], one[1][0], "mini-swe-agent", 0.5),
        Row("Its peak memory", one[0][1], one[1][1], "mini-swe-agent", 0.6, unit="MB"),
        Row(f"A batch of {TASKS} such tasks, {JOBS} jobs", many[0][0], many[1][0], "mini-swe-agent", 0.5),
    ]


def _frameworks(repo: Path, folder: Path, image: str) -> list[Row]:
    """The same turns in the other peers."""
    blocks = [Says(f"<code>\n{code}\n</code>") for code in (*ACTIONS, "final_answer('Done')")]
    gateway = installed.for_image(image, "jupyter-kernel-gateway", "ipykernel", "numpy", "pillow")
    smolagents = installed.script("smolagents")
    peers = {"smolagents": lambda: _theirs(blocks, *smolagents, image, installed.free_port(), gateway)}
    if installed.has_compose():
        inspect, harbor = installed.script("inspect"), installed.script("harbor", python=">=3.12")
        peers["Inspect"] = partial(_theirs, ACTIONS, *inspect, image, folder)
        peers["Harbor, with no model"] = partial(_theirs, [], *harbor, image, folder, *COMMANDS)
    else:
        print("Inspect and Harbor need Docker Engine 25 or later, and Compose.", file=sys.stderr)
    ours, *theirs = interleaved(5, partial(_ours, repo, "run", TASK), *peers.values())
    return [
        Row(f"Whole process, {TURNS} turns", ours[0], figures[0], name, 0.5)
        for name, figures in zip(peers, theirs, strict=True)
    ]


def _ours(repo: Path, *args: str | Path) -> tuple[float, float]:
    """Seconds and megabytes."""
    with MessagesServer(OUR_TURNS, keep=False) as server:
        done = timed(RUNNER, *args, "--repo", repo, "--json", env=server.env)
    found = json.loads(done.output[done.output.index('\n{"') :])
    if {(run["verdict"], run["turns"]) for run in found.get("trials", [found])} != {("pass", TURNS)}:
        sys.exit(f"A run did not pass in {TURNS} turns:\n{done.output[-2000:]}")
    return done.seconds, done.megabytes


def _theirs(replies: Sequence[str | Says], *command: str | Path) -> tuple[float, float]:
    with MessagesServer(replies, keep=False) as server:
        done = timed(*command, env=server.env)
    return done.seconds, done.megabytes


def _quick_commands() -> list[Row]:
    runs = Path(os.environ["RUNNER_HOME"], "runs")
    stored = list(runs.iterdir())
    for number in range(len(stored), STORED_RUNS):
        copy, original = runs / f"{number:08x}", stored[number % len(stored)]
        copy.mkdir()
        for name in ("events.jsonl", "result.json"):
            (copy / name).write_text((original / name).read_text().replace(original.name, copy.name))
    commands = ((RUNNER, "--help"), (RUNNER, "list"), (installed.FOLDER / "mini/bin/mini", "--help"))
    usage, listing, mini = interleaved(
        11, *(lambda command=command: (timed(*command).seconds,) for command in commands)
    )
    return [
        Row("--help", usage[0], mini[0], "mini-swe-agent", 0.5),
        Row(f"list with {STORED_RUNS:,} runs", listing[0], mini[0], "mini-swe-agent's --help", 1),
    ]


def _figures(*command: str | Path) -> tuple[float, ...]:
    line = next(line for line in timed(*command).output.splitlines() if line.startswith("figures "))
    return tuple(map(float, line.split()[1:]))


if __name__ == "__main__":
    main()
