"""mypy, read from its text, which every version prints alike. Its log names the files that it read."""

import re

from runner.evaluator.tools.lines import finding
from runner.evaluator.tools.python.launch import probed
from runner.evaluator.tools.tool import Job, Launch, Reading
from sandboxes.protocol import Output

# A cache could have been committed, and then be believed.
_OPTIONS = "-v --cache-dir=/dev/null --no-pretty --show-error-codes --soft-error-limit=-1"
_LOG = re.compile(r"^LOG: .*\n?", re.MULTILINE)
_SOURCE = re.compile(r"^LOG: +(?:Parsing (.+) \([^ ]+\)$|Found source: +BuildSource\(path='(.+?)', )", re.M)
_ERROR = re.compile(r"^([^:\n]++)(?::(\d{1,9})(?::\d+)*+)?: error: (.*)", re.MULTILINE)


def launch(job: Job) -> Launch:
    return (
        probed(job, job.call.changed(add=_OPTIONS, drop=r"(?:-O|--output)[ =]\S+")) if job.call else Launch()
    )


def read(job: Job, output: Output) -> Reading | None:
    if not job.call:
        return None
    shown = _LOG.sub("", output.text).lstrip()
    findings = tuple(
        finding(job.path(path), int(line) if line else None, message)
        for path, line, message in _ERROR.findall(shown)
        if path != "mypy"
    )
    if "LOG:  Build finished" not in output.text or "INTERNAL ERROR" in shown:
        return Reading(distrust="mypy could not start checking, or crashed", output=shown)
    examined = job.files(parsed or found for parsed, found in _SOURCE.findall(output.text))
    stopped = output.status == 2 or output.timed_out or "errors prevented further checking" in shown
    distrust = "mypy stopped before it had checked everything" if stopped else None
    return Reading(findings=findings, examined=examined, distrust=distrust, output=shown)
