"""PHPStan."""

import re

from pydantic import BaseModel, ValidationError

from runner.evaluator.observation import Finding
from runner.evaluator.tools.tool import Job, Launch, Reading
from sandboxes.protocol import Output

_REPORT = re.compile(r'^\{"totals".*', re.MULTILINE)


class _Message(BaseModel, defer_build=True):
    message: str
    line: int | None = None
    identifier: str = ""


class _File(BaseModel, defer_build=True):
    messages: list[_Message]


class _Report(BaseModel, defer_build=True):
    files: dict[str, _File] | tuple[()]
    """PHP writes an empty table as a list."""
    errors: list[str]


def launch(job: Job) -> Launch:
    if not job.call:
        return Launch()
    options = "--error-format=json --no-progress --memory-limit=-1"
    return Launch(job.call.changed(add=options, drop=r"--(error-format|memory-limit)[ =]\S+"))


def read(job: Job, output: Output) -> Reading | None:
    if not job.call or not (printed := _REPORT.search(output.text)):
        return None
    try:
        report = _Report.model_validate_json(printed[0])
    except ValidationError:
        return None
    findings = [
        Finding(
            path=job.path(path.partition(" (in context")[0]),
            line=it.line,
            rule=it.identifier,
            message=it.message,
        )
        for path, file in (report.files or {}).items()
        for it in file.messages
    ]
    findings += [Finding(path=job.check.origin, message=message) for message in report.errors]
    return Reading(findings=tuple(findings))
