"""The real tasks through `runner validate`, on each sandbox: `oracle` should pass, and `noop` fail."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.real_tasks import build, real_tasks
from benchmarks.speed.timing import RUNNER

SUITE = Path(__file__).parents[1] / ".bench/real-tasks"
# Its fix adds a suppression, which only a person can accept.
EXPECTED = {("click-8.2.1", "oracle"): "review"}


def main() -> None:
    for task in real_tasks():
        build(task, SUITE)
    misses = 0
    print("| Sandbox | Task | Model | Verdict |\n|---|---|---|---|")
    for sandbox in sys.argv[1:] or ("docker", "bubblewrap"):
        command = [str(RUNNER), "validate", str(SUITE), "--sandbox", sandbox, "--jobs", "2", "--json"]
        for trial in json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)[
            "trials"
        ]:
            task, model = trial["task"], trial["asked_model"]
            missed = trial["verdict"] != EXPECTED.get((task, model), "pass" if model == "oracle" else "fail")
            misses += missed
            print(f"| {sandbox} | {task} | {model} | {trial['verdict']}{' (a miss)' * missed} |", flush=True)
    sys.exit(f"{misses} verdicts were not the expected ones." if misses else 0)


if __name__ == "__main__":
    main()
