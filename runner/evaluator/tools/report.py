"""The JUnit or SARIF file that a check names as its `report`."""

import posixpath
import shlex
from dataclasses import replace

from runner.evaluator.observation import Case
from runner.evaluator.tools.junit import read_junit
from runner.evaluator.tools.python import suites
from runner.evaluator.tools.sarif import read_sarif
from runner.evaluator.tools.tool import MAX_REPORT, Job, Launch, Reading
from sandboxes.protocol import WORKSPACE, Output


def launch(job: Job) -> Launch:
    """A report that is there already is not this run's."""
    path = _path(job)
    probed = suites.launch(job)
    fresh = f"rm -f {shlex.quote(path)}; mkdir -p {shlex.quote(posixpath.dirname(path))}"
    return replace(probed, before=f"{probed.before}\n{fresh}")


def read(job: Job, output: Output) -> Reading:
    data = job.sandbox.read(_path(job), limit=MAX_REPORT)
    if data is None:
        return Reading(distrust=f"{job.check.report} is missing, a link or over {MAX_REPORT // 2**20} MiB")
    if (tests := read_junit(data, job)) is not None:
        return _witnessed(tests, suites.read(job, output) or Reading())
    return read_sarif(data, job) or Reading(distrust=f"{job.check.report} is neither JUnit XML nor SARIF")


def _witnessed(tests: dict[str, Case], seen: Reading) -> Reading:
    """Where Python ran the tests, the report must agree with what the probe saw."""
    reported, real = (
        any(c.outcome == "failed" for c in cases.values()) for cases in (tests, seen.tests or {})
    )
    differs = "tests failed, and the report shows none" if real and not reported else None
    return Reading(tests, distrust=seen.distrust or differs, patched=seen.patched)


def _path(job: Job) -> str:
    return posixpath.normpath(posixpath.join(WORKSPACE, job.check.folder, job.check.report or ""))
