"""Puts the probe into every Python that a command starts."""

import json
import posixpath
from functools import cache
from pathlib import Path

from runner.evaluator.tools.tool import Job, Launch, seconds_per_test
from sandboxes.protocol import DEPENDENCIES

FOLDER = "../python"
"""From a job's scratch folder. All the Python tools of one command share it."""
_START = (
    'import os, importlib.machinery as m; name = os.environ.get("RUNNER_PROBE", "") + "/sitecustomize.py"; '
    'os.path.exists(name) and exec(m.SourceFileLoader("", name).get_data(name), dict(__file__=name))'
)
# A wrapper may set PYTHONPATH afresh, and so drop our `sitecustomize`.
_THROUGH_WRAPPERS = (
    f"for site in {DEPENDENCIES}/*/lib/python*/site-packages; do "
    f"""echo '{_START}' > "$site/runner_probe.pth"; done 2>/dev/null"""
)


def probe_folder(job: Job) -> str:
    return posixpath.normpath(f"{job.scratch}/{FOLDER}")


def probed(job: Job, text: str | None = None) -> Launch:
    limit = seconds_per_test(job.check.timeout)
    patience = min(4, job.check.timeout / 2 / limit)  # One hang must leave time for the other tests.
    orders = {"limit": limit, "patience": patience, "only": None if job.only is None else list(job.only)}
    files = {**_sources(), "orders.json": json.dumps(orders).encode()}
    return Launch(
        text,
        env={"RUNNER_PROBE": probe_folder(job), "PYTHONHASHSEED": "0"},
        prepend={"PYTHONPATH": probe_folder(job)},
        files={f"{FOLDER}/{name}": content for name, content in files.items()},
        before="" if job.call else _THROUGH_WRAPPERS,
    )


@cache
def _sources() -> dict[str, bytes]:
    modules = Path(__file__).with_name("probe").glob("*.py")
    sources = {f"probe/{module.name}": module.read_bytes() for module in modules}
    return {**sources, "sitecustomize.py": sources["probe/sitecustomize.py"]}
