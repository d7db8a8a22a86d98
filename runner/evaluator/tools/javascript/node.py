"""Every tool that runs on Node, whether a command names it or a script hides it."""

import json
import posixpath
from functools import cache
from pathlib import Path

from runner.evaluator.tools.javascript.findings import read_eslint, read_tsc
from runner.evaluator.tools.javascript.runs import FOLDER, read_runs
from runner.evaluator.tools.javascript.suites import read_suites
from runner.evaluator.tools.tool import Job, Launch, Reading, merged, seconds_per_test
from sandboxes.protocol import WORKSPACE, Output

_CHECKERS = {"tsc": read_tsc, "eslint": read_eslint}


def launch(job: Job) -> Launch:
    if not job.call and not _is_javascript(job):
        return Launch()
    files = {test.partition("::")[0] for test in job.only or ()}
    only = sorted(f"{WORKSPACE}/{file}" for file in files) if all(it in job.tree for it in files) else []
    settings = json.dumps({"patience": seconds_per_test(job.check.timeout), "only": only}).encode()
    preload = posixpath.normpath(f"{job.scratch}/{FOLDER}/preload.cjs")
    return Launch(
        # Runners then neither watch nor write snapshots, and refuse `.only`.
        env={"CI": "true"},
        prepend={"NODE_OPTIONS": f"--require={preload}"},
        files={f"{FOLDER}/{name}": text for name, text in {**_probe(), "settings.json": settings}.items()},
    )


def read(job: Job, output: Output) -> Reading | None:
    try:
        runs = list(read_runs(job))
        readings = [_CHECKERS[run.format](run, job) for run in runs if run.format in _CHECKERS]
    except ValueError:
        return Reading(distrust="something other than the tool wrote to its report")
    if suites := [run for run in runs if run.format not in _CHECKERS]:
        readings.append(read_suites(suites, job))
    found = [reading for reading in readings if reading]
    return merged(found) if found else None


def _is_javascript(job: Job) -> bool:
    """Another language's tests may start Node for ends of their own."""
    manifests = (posixpath.normpath(f"{folder}/package.json") for folder in (job.folder, "."))
    words = set(job.check.command.split())
    return any(path in job.tree for path in manifests) or bool(words & {"node", "tsx", "npm", "pnpm", "yarn"})


@cache
def _probe() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in Path(__file__).with_name("probe").iterdir()}
