"""pyright, read from its text: its JSON does not name the files that it checked."""

import re
from urllib.parse import unquote

from runner.evaluator.tools.lines import finding
from runner.evaluator.tools.python.launch import probed
from runner.evaluator.tools.tool import Job, Launch, Reading
from sandboxes.protocol import Output

# A message goes on in lines that are indented further, and its rule ends the last.
_DIAGNOSTIC = re.compile(r"^  (/[^:\n]++):(\d{1,9}):\d+ - (error|warning): (.*(?:\n  \s.*)*)", re.MULTILINE)
_SUMMARY = re.compile(r"^\d+ errors?, \d+ warnings?, .*", re.MULTILINE)
_TIMED = re.compile(r"^\d+ms: (.+)", re.MULTILINE)


def launch(job: Job) -> Launch:
    if not job.call:
        return Launch()
    return probed(job, job.call.changed(add="--stats --verbose", drop="--(?:outputjson|stats|verbose)"))


def read(job: Job, output: Output) -> Reading | None:
    summary = _SUMMARY.search(output.text)
    if not job.call or not summary or output.status in (2, 3, 4):
        return None
    blocking = ("error", "warning") if "--warnings" in job.call.words else ("error",)
    found = [match for match in _DIAGNOSTIC.finditer(output.text) if match[3] in blocking]
    return Reading(
        findings=tuple(finding(job.path(it[1]), int(it[2]), " ".join(it[4].split())) for it in found),
        examined=job.files(unquote(path) for path in _TIMED.findall(output.text)) or None,
        output="\n".join(match.group() for match in (*found, summary)),
    )
