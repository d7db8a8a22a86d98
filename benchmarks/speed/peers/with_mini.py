"""mini-swe-agent: `sandbox IMAGE`, or `tasks IMAGE TASKS JOBS`."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from statistics import median
from typing import Any

from minisweagent.environments.docker import DockerEnvironment


def _environment(image: str) -> Any:
    # With --init its containers stop at once, which only favours it.
    return DockerEnvironment(image=image, cwd="/tmp", run_args=["--rm", "--init", "--network", "none"])


def sandbox(image: str) -> None:
    """Print the seconds to a first result, and those of one more action."""
    _environment(image).execute({"command": "true"})
    time.sleep(1)  # For that one's removal.
    times = [time.perf_counter()]
    environment = _environment(image)
    for _ in range(11):
        if environment.execute({"command": "python3 -c 'print(1)'"})["output"].strip() != "1":
            sys.exit("The action gave no result.")
        times.append(time.perf_counter())
    print("figures", times[1] - times[0], median(b - a for a, b in pairwise(times[1:])))


def tasks(image: str, count: str, jobs: str) -> None:
    """As its own batch command does: an agent for each task, on a pool of threads."""
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.config import get_config_from_spec
    from minisweagent.models import get_model

    config = get_config_from_spec("mini.yaml")
    prompts = {name: config["agent"][name] for name in ("system_template", "instance_template")}

    def one(_: int) -> str:
        model = get_model(f"anthropic/{os.environ['BENCH_MODEL']}", config["model"])
        return str(DefaultAgent(model, _environment(image), **prompts).run("Go")["exit_status"])

    with ThreadPoolExecutor(int(jobs)) as pool:
        if (endings := set(pool.map(one, range(int(count))))) != {"Submitted"}:
            sys.exit(f"The tasks ended as {endings}.")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
