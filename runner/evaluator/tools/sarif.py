"""SARIF 2.1, as any tool writes it."""

from urllib.parse import unquote

from pydantic import AliasPath, BaseModel, Field, ValidationError

from runner.evaluator.observation import Finding
from runner.evaluator.tools.tool import Job, Reading

_PLACE = ("locations", 0, "physicalLocation")


class _Result(BaseModel, defer_build=True):
    kind: str = "fail"
    rule: str | None = Field(None, alias="ruleId")
    text: str = Field("", validation_alias=AliasPath("message", "text"))
    uri: str = Field(".", validation_alias=AliasPath(*_PLACE, "artifactLocation", "uri"))
    line: int | None = Field(None, validation_alias=AliasPath(*_PLACE, "region", "startLine"))
    suppressions: list[object] | None = None


class _Run(BaseModel, defer_build=True):
    results: list[_Result]
    """A tool that could not run leaves them out."""
    succeeded: bool = Field(True, validation_alias=AliasPath("invocations", 0, "executionSuccessful"))


class _Log(BaseModel, defer_build=True):
    runs: list[_Run] = Field(min_length=1)


def read_sarif(data: bytes, job: Job) -> Reading | None:
    """None for what is not such a report."""
    try:
        runs = _Log.model_validate_json(data).runs
    except ValidationError:
        return None
    findings = tuple(
        Finding(path=job.path(unquote(found.uri)), line=found.line, rule=found.rule or "", message=found.text)
        for run in runs
        for found in run.results
        if found.kind == "fail" and not found.suppressions
    )
    # Some tools call a run unsuccessful only because it has findings.
    broke = any(not run.succeeded and not run.results for run in runs)
    return Reading(findings=findings, distrust="the report says that the tool failed" if broke else None)
