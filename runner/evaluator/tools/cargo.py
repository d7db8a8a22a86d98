"""`cargo test`, `cargo clippy` and `cargo build`."""

import posixpath
import re
import shlex
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import BaseModel, ValidationError

from runner.evaluator.observation import Case, Finding, Outcome
from runner.evaluator.tools.tool import MAX_REPORT, Job, Launch, Reading, add_case, case_in, plain
from sandboxes.protocol import Output

_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_SUITE = re.compile(r"^ +(?:Running (?:.* \()?([^\s()]+)\)?|Doc-tests (\S+))$", re.MULTILINE)
_RESULT = re.compile(
    r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)?", re.MULTILINE
)
_PRINTED = re.compile(r"^---- ([^\n]+) stdout ----\n(.*?)(?=^---- |^failures:$)", re.MULTILINE | re.DOTALL)
_SELECTS = re.compile(r"--(lib|bins?|tests?|doc|examples?|all-targets)\b")


class _Target(BaseModel, defer_build=True):
    name: str
    kind: list[str]
    src_path: str


class _Span(BaseModel, defer_build=True):
    file_name: str
    line_start: int
    is_primary: bool


class _Diagnostic(BaseModel, defer_build=True):
    message: str
    level: str
    code: dict[str, str | None] | None
    spans: list[_Span]
    rendered: str


class _Message(BaseModel, defer_build=True):
    reason: str
    target: _Target | None = None
    executable: str | None = None
    message: _Diagnostic | None = None


@dataclass
class _Build:
    """What cargo said in JSON, and the rest of its output."""

    messages: list[_Message] = field(default_factory=list)
    text: str = ""

    @property
    def errors(self) -> list[tuple[_Target, _Diagnostic]]:
        return [
            (it.target, it.message)
            for it in self.messages
            if it.target and it.message and it.message.level == "error"
        ]


def launch(job: Job) -> Launch:
    return Launch(_command(job) if job.call else None)


def _command(job: Job, more: str = "") -> str:
    assert job.call
    options = "--message-format=json"
    if job.call.words[1] == "test":
        # libtest never stops a test that hangs.
        runner = f"""target.'cfg(all())'.runner=["timeout","{job.check.timeout / 3:.0f}"]"""
        options += f" --no-fail-fast --config {shlex.quote(runner)} {more}"
    return job.call.changed(add=options, drop=r"--message-format[ =]\S+|--no-fail-fast|--quiet|-q")


def read(job: Job, output: Output) -> Reading | None:
    if not job.call or not (build := _parse(output.text)).messages:
        return None
    if job.call.words[1] != "test":
        findings = _findings(job, build, warnings=job.call.words[1] == "clippy")
        return Reading(findings=findings, output=build.text) if findings or output.ok else None
    builds = [build, *_without_broken_tests(job, build, job.deadline(output))]
    tests: dict[str, Case] = {}
    for test, case in (pair for each in builds for pair in _cases(job, each)):
        add_case(tests, test, case)
    return Reading(tests, output=build.text)


def _parse(text: str) -> _Build:
    build, shown = _Build(), []
    for line in text.splitlines(keepends=True):
        if not line.startswith('{"reason":'):
            shown.append(line)
            continue
        with suppress(ValidationError):
            build.messages.append(message := _Message.model_validate_json(line))
            shown.append(message.message.rendered if message.message else "")
    build.text = "".join(shown)
    return build


def _findings(job: Job, build: _Build, *, warnings: bool) -> tuple[Finding, ...]:
    """A library is compiled twice when it has tests, and says everything twice."""
    diagnostics = {it.message.rendered: it.message for it in build.messages if it.message}.values()
    return tuple(
        Finding(
            path=job.path(span.file_name),
            line=span.line_start,
            rule=(it.code or {}).get("code") or "",
            message=it.message,
        )
        for it in diagnostics
        for span in [span for span in it.spans if span.is_primary][:1]
        if it.level == "error" or (warnings and it.level == "warning")
    )


def _without_broken_tests(job: Job, build: _Build, deadline: float) -> Iterator[_Build]:
    """Cargo runs nothing if one test target won't compile, so then each is asked for by itself."""
    assert job.call
    if not build.errors or _SELECTS.search(job.call.text):
        return
    files = (re.search(r"(?:^|/)tests/([\w-]+)(?:/main)?\.rs$", path) for path in job.tree.files)
    targets = sorted({f"--test {found[1]}" for found in files if found})
    for target in ("--lib", "--bins", *targets, "--doc"):
        if (left := deadline - time.monotonic()) > 0:
            command = f"cd {shlex.quote(job.folder)} && {job.call.launcher}{_command(job, target)}"
            yield _parse(plain(job.sandbox.run(command, timeout=left, keep=MAX_REPORT).text))


def _cases(job: Job, build: _Build) -> Iterator[tuple[str, Case]]:
    for target, error in build.errors:
        path = job.path(target.src_path)
        yield path, case_in(path, "failed", error.rendered)
    roots = {
        posixpath.basename(it.executable): it.target.src_path
        for it in build.messages
        if it.executable and it.target
    }
    _, *parts = _SUITE.split(build.text)
    for program, crate, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        root = job.path(roots.get(posixpath.basename(program), program)) if program else f"{crate} doc-tests"
        yield from _suite(job, root, text)


def _suite(job: Job, root: str, text: str) -> Iterator[tuple[str, Case]]:
    printed = dict(_PRINTED.findall(text))
    results = _RESULT.findall(text)
    seen: Counter[str] = Counter()
    # Tests end in any order, and a doc-test's name holds its line.
    for name, word in sorted(results, key=lambda result: (len(result[0]), result[0])):
        if doc := re.fullmatch(r"(\S+) - (.*)\(line \d+\)", name):
            path = job.path(doc[1])
            test = f"{path}::doc {doc[2]}".strip()
        else:
            path, test = _module_file(job, root, name), f"{root}::{name}"
        seen[test] += 1
        detail = printed.get(name, "").partition("note: run with")[0]
        case = case_in(path, _OUTCOMES.get(word, "failed"), detail)
        yield test if seen[test] == 1 else f"{test} #{seen[test]}", case
    announced = re.search(r"^running (\d{1,9}) tests?$", text, re.MULTILINE)
    if announced and (len(results) != int(announced[1]) or "\ntest result: " not in text):
        yield root, case_in(root, "failed", f"It hung or ended before its tests did.\n{text.strip()}")
    elif not announced:  # A program with a harness of its own has only its exit status.
        yield root, case_in(root, "failed" if "error: test failed" in text else "passed", text)


def _module_file(job: Job, root: str, test: str) -> str:
    folder, modules = posixpath.dirname(root), test.split("::")[:-1]
    stems = (posixpath.join(folder, *modules[:length]) for length in range(len(modules), 0, -1))
    return next(
        (path for stem in stems for path in (f"{stem}.rs", f"{stem}/mod.rs") if path in job.tree), root
    )
