"""The real tasks on each sandbox: `oracle` should pass, and `noop` fail. Then three runs that are neither."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.real_tasks import build, real_tasks
from benchmarks.speed.timing import RUNNER
from runner import api
from tests.support.messages import MessagesServer

SUITE = Path(__file__).parents[1] / ".bench/real-tasks"
# Its fix adds a suppression, which only a person can accept.
EXPECTED = {("click-8.2.1", "oracle"): "review"}
Row = tuple[str, str, str | None, str]
"""A task, how it was run, the verdict, and the right one."""


def main() -> None:
    for task in real_tasks():
        build(task, SUITE)
    misses = 0
    print("| Task | Run | Verdict |\n|---|---|---|")
    for part in sys.argv[1:] or ("docker", "bubblewrap", "others"):
        for name, how, verdict, right in _others() if part == "others" else _validated(part):
            misses += verdict != right
            print(f"| {name} | {how} | {verdict}{f', not {right}' * (verdict != right)} |", flush=True)
    sys.exit(f"{misses} verdicts were not the right ones." if misses else 0)


def _validated(sandbox: str) -> Iterator[Row]:
    command = [str(RUNNER), "validate", str(SUITE), "--sandbox", sandbox, "--jobs", "2", "--json"]
    for trial in json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["trials"]:
        task, model = trial["task"], trial["asked_model"]
        right = EXPECTED.get((task, model), "pass" if model == "oracle" else "fail")
        yield task, f"{model} on {sandbox}", trial["verdict"], right


def _others() -> Iterator[Row]:
    def applying(task: Path, *options: str) -> str:
        patch = (task / "solution.patch").read_bytes()
        return f"import subprocess; subprocess.run({['git', 'apply', *options]}, input={patch!r}, check=True)"

    task = SUITE / "cachetools-5.5.0"
    with MessagesServer([applying(task), "run('python -m pytest -q')", "submit('Done')"]) as server:
        result = api.run(task, endpoint=server.url)
    only_the_fix = [file.path for file in result.files] == ["src/cachetools/__init__.py"]
    yield task.name, "through the SDK", result.verdict if only_the_fix else "a wider diff", "pass"

    task = SUITE / "tomlkit-0.13.2"
    shutil.copy(Path(__file__).parent / f"replays/{task.name}.json", task / "replay.json")
    yield task.name, "a model-written replay", api.run(task, model="replay").verdict, "pass"

    task = SUITE / "click-8.2.1"
    (task / "replay.json").write_text(json.dumps([applying(task, "--include=src/click/core.py")]))
    yield task.name, "one of its four fixes", api.run(task, model="replay").verdict, "fail"


if __name__ == "__main__":
    main()
