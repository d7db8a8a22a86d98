"""smolagents: `IMAGE PORT PACKAGES`. Its kernel gateway is among `PACKAGES`, and listens on the loopback."""

import os
import sys

from smolagents import CodeAgent, LiteLLMModel


class NoPorts(dict[str, object]):
    """smolagents publishes a port, which the host's network has no use for and the client refuses."""

    def __setitem__(self, *_: object) -> None:
        pass


def main(image: str, port: str, packages: str) -> None:
    gateway = ["python3", "-m", "kernel_gateway", "--ip=127.0.0.1", f"--port={port}"]
    container = {
        "command": gateway,
        "network": "host",
        "ports": NoPorts(),
        "init": True,
        "working_dir": "/tmp",
        "volumes": [f"{packages}:/packages:ro"],
        "environment": {"PYTHONPATH": "/packages", "PIP_NO_INDEX": "1"},
    }
    executor = {"image_name": image, "build_new_image": False, "port": int(port)}
    with CodeAgent(
        tools=[],
        model=LiteLLMModel(f"anthropic/{os.environ['BENCH_MODEL']}"),
        executor_type="docker",
        executor_kwargs={**executor, "container_run_kwargs": container},
    ) as agent:
        if (answer := agent.run("Go")) != "Done":
            sys.exit(f"The task ended with {answer}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
