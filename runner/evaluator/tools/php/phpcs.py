"""PHP_CodeSniffer."""

from pydantic import BaseModel, ValidationError

from runner.evaluator.observation import Finding
from runner.evaluator.tools.tool import Job, Launch, Reading
from sandboxes.protocol import Output


class _Message(BaseModel, defer_build=True):
    message: str
    source: str
    line: int


class _File(BaseModel, defer_build=True):
    messages: list[_Message]


class _Report(BaseModel, defer_build=True):
    files: dict[str, _File]


def launch(job: Job) -> Launch:
    if not job.call:
        return Launch()
    return Launch(
        job.call.changed(
            add=f"--no-cache --report-emacs --report-json={job.scratch}/report", drop=r"--report\S*"
        )
    )


def read(job: Job, output: Output) -> Reading | None:
    try:
        report = _Report.model_validate_json(job.read("report") or "")
    except ValidationError:
        return None
    # With `basepath` set, paths are relative to it. It is nearly always the package's folder.
    findings = tuple(
        Finding(path=job.path(path), line=it.line, rule=it.source, message=it.message)
        for path, file in report.files.items()
        for it in file.messages
    )
    return Reading(findings=findings if output.status else (), examined=job.files(report.files))
