"""flake8. The probe notes the files that it opens."""

import os

from runner.evaluator.tools.lines import read_lines
from runner.evaluator.tools.python.launch import FOLDER, probed
from runner.evaluator.tools.tool import Job, Launch, Reading
from sandboxes.protocol import WORKSPACE, Output


def launch(job: Job) -> Launch:
    if not job.call:
        return Launch()
    options = f"--format=default --tee --output-file={job.scratch}/report"
    return probed(job, job.call.changed(add=options, drop="-q+|--quiet"))


def read(job: Job, output: Output) -> Reading | None:
    if not job.call or (report := job.read("report")) is None:
        return None
    findings = read_lines(report.decode(errors="replace"), job)
    alone = job.call.text in job.check.command.rpartition("&&")[2]
    if "Traceback (most recent call last)" in output.text or (alone and output.status and not findings):
        return None
    opened = job.read(f"{FOLDER}/opened")
    paths = (f"{WORKSPACE}/{os.fsdecode(path)}" for path in (opened or b"").split(b"\0"))
    return Reading(findings=findings, examined=None if opened is None else job.files(paths))
