"""Harbor: `IMAGE FOLDER ACTION...`. One trial of an agent that calls no model, which only favours it."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from harbor.agents.nop import NopAgent
from harbor.models.trial.config import TrialConfig
from harbor.trial.trial import Trial


class Scripted(NopAgent):  # type: ignore[misc]
    async def run(self, instruction: str, environment: Any, context: object) -> None:
        for action in json.loads(instruction):
            await environment.exec(action, cwd="/tmp")


async def main(image: str, folder: str, *actions: str) -> None:
    service = {"init": True, "network_mode": "none", "stop_grace_period": "0s"}
    # `compose up --wait` refuses an image whose health check is NONE. This one runs once.
    health = {"test": ["CMD", "true"], "start_period": "9s", "start_interval": "10ms", "interval": "1h"}
    service["healthcheck"] = health
    files = {
        "instruction.md": json.dumps(actions),
        "task.toml": f'[environment]\ndocker_image = "{image}"\n',
        "environment/docker-compose.yaml": json.dumps({"services": {"main": service}}),
        "tests/test.sh": "#!/bin/sh\ngrep -c right /tmp/answer.txt >/logs/verifier/reward.txt\n",
    }
    for name, text in files.items():
        (path := Path(folder, "task", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    config = TrialConfig(
        task={"path": Path(folder, "task")}, agent={"import_path": "__main__:Scripted"}, trials_dir=folder
    )
    result = await (await Trial.create(config)).run()
    if not result.verifier_result or result.verifier_result.rewards != {"reward": 1}:
        sys.exit(f"The task did not pass: {result.exception_info}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
