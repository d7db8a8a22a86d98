"""`ruff check` and `ruff format`, kept from changing files. Its log names the files that it read."""

import re

from pydantic import AliasPath, BaseModel, Field, TypeAdapter, ValidationError

from runner.evaluator.observation import Finding
from runner.evaluator.tools.tool import Job, Launch, Reading
from sandboxes.protocol import Output

_CONFLICTING = (
    r"(?:--output-format|--output-file|-o)[ =]\S+|-[qsvn]"
    r"|--(?:quiet|silent|verbose|no-cache|check|diff|statistics|add-noqa|(?:no-)?fix(?:-only)?)"
)
_LOG = re.compile(r"^\[[\d-]+\]\[[\d:]+\]\[[\w:]+\]\[[A-Z]+\] .*\n?", re.MULTILINE)
_SOURCE = re.compile(r"\]\[DEBUG\] (?:Checking: |Formatting |format_path; path=)(/.*)")
_UNFORMATTED = re.compile(r"^(?:Would reformat: (.+)|unformatted: .*\n *--> (.+):\d+:\d+)$", re.MULTILINE)
_FORMAT_SUMMARY = re.compile(
    r"^(?:\d+ files? (?:would be re|already )formatted|warning: No Python files)", re.M
)
# For a wrapper, which may run a ruff whose configuration says `fix = true`.
_SHIM = b"""#!/bin/sh
case $1 in check) set -- "$@" --no-fix --no-fix-only ;; esac
exec "$RUNNER_RUFF" "$@"
"""


class _Diagnostic(BaseModel, defer_build=True):
    filename: str
    code: str | None = None
    message: str
    row: int | None = Field(None, validation_alias=AliasPath("location", "row"))


def launch(job: Job) -> Launch:
    if not job.call:
        shim = f'RUNNER_RUFF=$(command -v ruff) && chmod +x {job.scratch}/ruff && PATH="{job.scratch}:$PATH"'
        before = f"{shim} && export RUNNER_RUFF RUFF_OUTPUT_FORMAT=concise"
        return Launch(files={"ruff": _SHIM}, before=before)
    options = f"--no-fix --no-fix-only --output-format json --output-file {job.scratch}/report"
    options = "--check" if job.call.words[1] == "format" else options
    return Launch(job.call.changed(add=f"{options} --verbose --no-cache", drop=_CONFLICTING))


def read(job: Job, output: Output) -> Reading | None:
    if not job.call:
        return None
    shown = _LOG.sub("", output.text)
    findings = _unformatted(job, shown) if job.call.words[1] == "format" else _diagnostics(job)
    if findings is None:
        return Reading(distrust="ruff could not read its configuration or a file, or crashed", output=shown)
    listed = "".join(f"{found.path}:{found.line}: {found.rule} {found.message}\n" for found in findings)
    examined = job.files(_SOURCE.findall(output.text))
    return Reading(findings=findings, examined=examined, output=shown or listed)


def _diagnostics(job: Job) -> tuple[Finding, ...] | None:
    try:
        found = TypeAdapter(list[_Diagnostic]).validate_json(job.read("report") or b"")
    except ValidationError:
        return None
    return tuple(
        Finding(path=job.path(it.filename), line=it.row, rule=it.code or "syntax", message=it.message)
        for it in found
    )


def _unformatted(job: Job, text: str) -> tuple[Finding, ...] | None:
    if not _FORMAT_SUMMARY.search(text):
        return None
    paths = [job.path(old or new) for old, new in _UNFORMATTED.findall(text)]
    paths += [job.path(path) for path in re.findall(r"^([^:\n]++):\d+:\d+: unformatted: ", text, re.M)]
    return tuple(Finding(path=path, rule="unformatted", message="Would be reformatted") for path in paths)
