"""Inspect: `IMAGE FOLDER`. Its ReAct agent with its Python tool, and a scorer that runs one check."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import inspect_ai
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.tool import python
from inspect_ai.util import sandbox


def check() -> Any:
    async def score(*_: object, **__: object) -> Any:
        return Score(value=(await sandbox().exec(["grep", "-q", "right", "answer.txt"])).success)

    return score


def main(image: str, folder: str) -> None:
    # With no grace period its container stops at once, which only favours it.
    service = {"image": image, "x-local": True, "command": "tail -f /dev/null", "working_dir": "/tmp"}
    service |= {"init": True, "network_mode": "none", "stop_grace_period": "0s"}
    compose = Path(folder, "compose.yaml")
    compose.write_text(json.dumps({"services": {"default": service}}))
    task = inspect_ai.Task(
        dataset=[Sample("Go")],
        solver=react(tools=[python()], submit=False),
        scorer=scorer([accuracy()])(check)(),
        sandbox=("docker", str(compose)),
    )
    (log,) = inspect_ai.eval(task, f"anthropic/{os.environ['BENCH_MODEL']}", log_dir=folder, display="none")
    if log.status != "success" or log.results.scores[0].metrics["accuracy"].value != 1:
        sys.exit(f"The task did not pass: {log.error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
