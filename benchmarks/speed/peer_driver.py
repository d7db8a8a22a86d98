"""Runs in the peers' own environment, and uses them as their docs say: `peer_driver.py WHAT IMAGE ...`."""

import asyncio
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from statistics import median
from typing import Any

ACTION = "python3 -c 'print(1)'"


def mini_environment(image: str) -> Any:
    from minisweagent.environments.docker import DockerEnvironment

    # With --init its containers stop at once, which only favours it.
    return DockerEnvironment(image=image, cwd="/tmp", run_args=["--rm", "--init", "--network", "none"])


def mini_sandbox(image: str) -> None:
    """Print the seconds to a first result, and those of one more action."""
    mini_environment(image).execute({"command": "true"})
    time.sleep(1)  # For that one's removal.
    began = time.perf_counter()
    environment = mini_environment(image)
    times = [began]
    for _ in range(11):
        if environment.execute({"command": ACTION})["output"].strip() != "1":
            sys.exit("The action gave no result.")
        times.append(time.perf_counter())
    print("figures", times[1] - began, median(b - a for a, b in pairwise(times[1:])))


def mini_tasks(image: str, tasks: str, jobs: str) -> None:
    """As its own batch command does: an agent for each task, on a pool of threads."""
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.config import get_config_from_spec
    from minisweagent.models import get_model

    config = get_config_from_spec("mini.yaml")
    prompts = {name: config["agent"][name] for name in ("system_template", "instance_template")}

    def one(_: int) -> str:
        model = get_model(f"anthropic/{os.environ['BENCH_MODEL']}", config["model"])
        return str(DefaultAgent(model, mini_environment(image), **prompts).run("Go")["exit_status"])

    with ThreadPoolExecutor(int(jobs)) as pool:
        if (endings := set(pool.map(one, range(int(tasks))))) != {"Submitted"}:
            sys.exit(f"The tasks ended as {endings}.")


def rex_action(port: str) -> None:
    """Print the seconds of one action on the SWE-ReX server at this port of the loopback."""
    from swerex.runtime.abstract import Command
    from swerex.runtime.remote import RemoteRuntime

    async def actions() -> list[float]:
        runtime = RemoteRuntime(host="http://127.0.0.1", port=int(port), auth_token="dummy")
        await runtime.wait_until_alive(timeout=60)
        times = []
        for _ in range(21):
            began = time.perf_counter()
            await runtime.execute(Command(command=["python3", "-c", "print(1)"], check=True))
            times.append(time.perf_counter() - began)
        return times

    print("figures", median(asyncio.run(actions())))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
