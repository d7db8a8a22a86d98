"""PHPUnit's TeamCity log, which has a line for each step of a run."""

import re
from dataclasses import dataclass, field

from runner.evaluator.observation import Case, Outcome
from runner.evaluator.tools.tool import Job, add_case, case_in

_MESSAGE = re.compile(r"^##teamcity\[(\w+)(.*)\]$", re.MULTILINE)
_ATTRIBUTE = re.compile(r"(\w+)='((?:\|.|[^|'])*+)'")
_ESCAPES = {"n": "\n", "r": "\r"}
_OUTCOMES: dict[str, Outcome] = {"testFailed": "failed", "testIgnored": "skipped", "testFinished": "passed"}
_NOT_TESTS = ("Error", "Warning")
_LOCATION = re.compile(r"php_qn://(.*?)::\\?(.*)", re.DOTALL)
# The log calls a risky test failed, though PHPUnit counts it as passed.
_RISKY = re.compile(
    r"(This test|Test code or tested code) "
    r"(did not|printed|is annotated|is not expected|does not define|executed code)"
)


@dataclass
class Log:
    tests: dict[str, Case] = field(default_factory=dict)
    finished_files: set[str] = field(default_factory=set)
    running: str | None = None
    """The test that began and never ended."""
    finished: bool = False


def read_log(text: str, job: Job) -> Log:
    log = Log()
    suites: list[str | None] = []
    for message, rest in _MESSAGE.findall(text):
        said = {name: re.sub(r"\|(.)", _unescape, value) for name, value in _ATTRIBUTE.findall(rest)}
        location = _LOCATION.fullmatch(said.get("locationHint", ""))
        path = job.path(location[1]) if location else None
        match message:
            case "testSuiteStarted":
                suites.append(path)
            case "testSuiteFinished" if suites:
                if (closed := suites.pop()) and closed not in suites:
                    log.finished_files.add(closed)
                log.finished = not suites
            case "testStarted":
                # An inherited test is located in its parent's file, and a broken data provider in PHPUnit's.
                path = next((it for it in suites if it), path)
                name = said.get("name")
                log.running = (path or ".") if name in _NOT_TESTS else f"{path}::{name}"
            case "testFailed" if _RISKY.match(said.get("message", "")):
                pass
            case "testFailed" | "testIgnored" | "testFinished":
                owner = log.running or next((it for it in suites if it), None) or "."
                if log.running or message != "testFinished":
                    _add(log, owner, message, said)
                log.running = None if message == "testFinished" else log.running
    return log


def _add(log: Log, test: str, message: str, said: dict[str, str]) -> None:
    if message == "testFinished" and test in log.tests:
        return
    values = (f"{key}: {said[key]}" for key in ("expected", "actual") if key in said)
    detail = "\n".join([said.get("message", ""), *values, said.get("details", "").replace("/workspace/", "")])
    add_case(log.tests, test, case_in(test.partition("::")[0], _OUTCOMES[message], detail))


def _unescape(found: re.Match[str]) -> str:
    return _ESCAPES.get(found[1], found[1])
