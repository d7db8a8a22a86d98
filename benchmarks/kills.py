"""SIGKILL at ten seeded moments of a run, each followed by `runner continue`.

No finished turn may be lost, no gated call may be repeated, and the verdict must be that of a run left alone.
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.speed.timing import RUNNER, scratch
from runner.home import home
from runner.record.events import Action
from runner.record.log import Record
from runner.record.result import Result, result_of
from tests.support.messages import MessagesServer
from tests.support.repos import git, make_repo
from tests.support.runs import FILES, FIX

KILLS, NOTES = 10, 4
MCP_SERVER = Path(__file__).parent.parent / "tests/agent/mcp_server.py"
NOTE = """\
import time
time.sleep(0.1)
tickets_comment('note {0}')
time.sleep(0.1)
print({0}, file=open('notes.txt', 'a'), flush=True)
"""
SCRIPT = [*map(NOTE.format, range(NOTES)), "submit('Too early.')", FIX, "submit('Fixed.')"]


def main() -> None:
    with scratch() as folder, MessagesServer(SCRIPT, delay=0.1) as server:
        repo, effects = make_repo(folder / "repo", FILES), folder / "effects"
        tickets = {"command": sys.executable, "args": [str(MCP_SERVER), str(effects)]}
        os.environ.update(
            server.env, RUNNER_MCP=json.dumps({"tickets": tickets}), RUNNER_GATES='{"*": "allow"}'
        )
        with _start(repo) as process:
            process.wait()
        whole = Record(next(home("runs").iterdir()))
        expected, chance, failures = result_of(whole), random.Random(0), 0
        print(f"Left alone: {expected.verdict}, in {len(whole.events)} events.\n")
        print("| Killed after | Finished actions | Verdict | Faults |\n|---|---|---|---|")
        for moment in sorted(chance.sample(range(1, len(whole.events) - 1), KILLS)):
            effects.write_text("")
            killed = _kill(repo, moment, chance.uniform(0, 0.1))
            subprocess.run([RUNNER, "continue", killed.id], stdin=subprocess.DEVNULL, capture_output=True)
            continued = Record(killed.folder)
            faults = _faults(killed, continued, expected, effects.read_text().splitlines())
            failures += len(faults)
            after = f"event {len(killed.events)}, {killed.events[-1].type}"
            row = (after, len(killed.all(Action)), result_of(continued).verdict, "; ".join(faults) or "none")
            print("|", " | ".join(map(str, row)), "|", flush=True)
        if failures or server.rejections or expected.verdict != "pass":
            sys.exit(f"{failures} faults. The server rejected: {server.rejections}")


def _start(repo: Path) -> "subprocess.Popen[bytes]":
    command = [str(RUNNER), "run", "Fix it", "--repo", str(repo)]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def _kill(repo: Path, events: int, delay: float) -> Record:
    before = set(home("runs").glob("*/events.jsonl"))
    with _start(repo) as process:
        while process.poll() is None:
            logs = set(home("runs").glob("*/events.jsonl")) - before
            if any(log.read_bytes().count(b"\n") > events for log in logs):
                time.sleep(delay)
                process.kill()
            time.sleep(0.02)
    (log,) = set(home("runs").glob("*/events.jsonl")) - before
    return Record(log.parent)


def _faults(killed: Record, continued: Record, expected: Result, calls: list[str]) -> list[str]:
    result = result_of(continued)
    trees = [git(one.repo, "rev-parse", f"{one.branch}^{{tree}}") for one in (result, expected) if one.branch]
    holds = {
        "the record lost events": continued.events[: len(killed.events)] == killed.events,
        "a turn was lost or repeated": result.turns == expected.turns,
        "a gated call was repeated": len(calls) == len(set(calls)),
        "the files differ": len(trees) == 2 and trees[0] == trees[1],
        "the verdicts differ": (result.verdict, result.first_attempt)
        == (expected.verdict, expected.first_attempt),
    }
    return [fault for fault, fine in holds.items() if not fine]


if __name__ == "__main__":
    main()
