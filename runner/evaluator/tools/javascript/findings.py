"""What tsc and ESLint found, and which files they looked at."""

import re

from pydantic import BaseModel, Field, TypeAdapter

from runner.evaluator.observation import Finding
from runner.evaluator.tools.javascript.runs import Run
from runner.evaluator.tools.tool import Job, Reading

_TSC_ERROR = re.compile(r"^(?:(\S.*?)\((\d{1,9}),\d+\): )?error (TS\d+): (.*)", re.MULTILINE)
_TSC_FILE = re.compile(r"^/.*", re.MULTILINE)
_ESLINT_JSON = re.compile(r'^\[(?:\]|\{"filePath".*)$', re.MULTILINE)
_ERROR = 2


class _Message(BaseModel, defer_build=True):
    rule: str | None = Field(None, alias="ruleId")
    severity: int
    message: str
    line: int | None = None


class _File(BaseModel, defer_build=True):
    path: str = Field(alias="filePath")
    messages: tuple[_Message, ...]

    @property
    def ignored(self) -> bool:
        return any(not it.rule and it.message.startswith("File ignored") for it in self.messages)


def read_tsc(run: Run, job: Job) -> Reading | None:
    findings = tuple(
        Finding(
            path=run.path(job, path or "tsconfig.json"), line=int(line or 0) or None, rule=rule, message=text
        )
        for path, line, rule, text in _TSC_ERROR.findall(run.output)
    )
    examined = job.files(_TSC_FILE.findall(run.output))
    return Reading(findings=findings, examined=examined) if findings or run.status == 0 else None


def read_eslint(run: Run, job: Job) -> Reading | None:
    if not (printed := _ESLINT_JSON.search(run.output)):
        return None
    files = [file for file in TypeAdapter(list[_File]).validate_json(printed[0]) if not file.ignored]
    warnings_count = run.status and any(arg.startswith("--max-warnings") for arg in run.args)
    findings = tuple(
        Finding(path=job.path(file.path), line=it.line, rule=it.rule or "", message=it.message)
        for file in files
        for it in file.messages
        if it.severity == _ERROR or warnings_count
    )
    return Reading(findings=findings, examined=job.files(file.path for file in files))
