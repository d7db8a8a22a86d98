"""`go test`, `go vet` and `go build`."""

import posixpath
import re
import shlex
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_pascal

from runner.evaluator.observation import Case, Outcome
from runner.evaluator.tools.lines import read_lines
from runner.evaluator.tools.tool import MAX_REPORT, Job, Launch, Reading, add_case, case_in
from sandboxes.protocol import Output

_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
_FRAMING = ("=== ", "--- ")
_MAX_RERUNS = 20


class _Event(BaseModel, defer_build=True):
    model_config = ConfigDict(alias_generator=to_pascal)

    action: str
    package: str = ""
    test: str = ""
    output: str = ""


@dataclass
class _Package:
    """Under the empty name is what belongs to no test."""

    outcomes: dict[str, Outcome | None] = field(default_factory=dict)
    printed: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def crashed(self) -> bool:
        panicked = any(line.startswith("panic: ") for lines in self.printed.values() for line in lines)
        return self.outcomes.get("") != "passed" and (panicked or None in self.outcomes.values())


def launch(job: Job) -> Launch:
    if not job.call or job.call.words[1] != "test":
        return Launch()
    return Launch(_test_command(job, job.call.changed(add="", drop=r"-failfast|-json")))


def _test_command(job: Job, text: str) -> str:
    # A later -timeout, the repo's own, wins.
    return text.replace(" test", f" test -json -count=1 -timeout={job.check.timeout / 3:.0f}s", 1)


def read(job: Job, output: Output) -> Reading | None:
    if not job.call:
        return None
    if job.call.words[1] != "test":
        findings = read_lines(re.sub(r"(?m)^vet: ", "", output.text), job)
        return Reading(findings=findings) if findings or output.ok else None
    packages, shown = _parse(output.text)
    if not packages:
        return None
    tests: dict[str, Case] = {}
    deadline = job.deadline(output)
    for name, package in packages.items():
        folder = _folder(job, name)
        files = _test_files(job, folder)
        for each in _with_reruns(job, name, package, set(files), deadline):
            for test, case in _cases(each, folder, files, shown):
                add_case(tests, test, case)
    cut_short = any(
        None in it.outcomes.values() and it.outcomes.get("") == "passed" for it in packages.values()
    )
    doubt = "the test run exited with 0 before it was finished" if cut_short else None
    return Reading(tests, distrust=doubt, output=shown)


def _parse(text: str) -> tuple[dict[str, _Package], str]:
    """The packages, and the output as people would have seen it."""
    packages: defaultdict[str, _Package] = defaultdict(_Package)
    shown = []
    for line in text.splitlines(keepends=True):
        try:
            event = _Event.model_validate_json(line)
        except ValidationError:
            shown.append(line)
            # Before Go 1.21 this was not an event.
            if broken := re.match(r"FAIL\t(\S+) \[\w+ failed\]", line):
                packages[broken[1]].outcomes[""] = "failed"
            continue
        if not event.output.lstrip().startswith(("=== ", "--- PASS")):
            shown.append(event.output)
        if event.package and (event.action == "run" or event.action in _OUTCOMES):
            packages[event.package].outcomes[event.test] = _OUTCOMES.get(event.action)
        elif event.package and not event.output.lstrip().startswith(_FRAMING):
            packages[event.package].printed[event.test].append(event.output)
    return packages, "".join(shown)


def _with_reruns(
    job: Job, name: str, package: _Package, declared: set[str], deadline: float
) -> Iterator[_Package]:
    """A panic ends a package's process, so the tests that it never reached get another."""
    assert job.call
    yield package
    for _ in range(0 if re.search(r" --?(run|skip)\b", job.call.text) else _MAX_RERUNS):
        left = declared - package.outcomes.keys()
        if not package.crashed or not left or left == declared or time.monotonic() > deadline:
            return
        declared = left
        chosen = shlex.join(["-run", f"^({'|'.join(sorted(left))})$", name])
        options = job.call.changed(add=chosen, drop=r"\.\S*|-failfast|-json")
        command = f"cd {shlex.quote(job.folder)} && {job.call.launcher}{_test_command(job, options)}"
        output = job.sandbox.run(command, timeout=deadline - time.monotonic(), keep=MAX_REPORT)
        yield (package := _parse(output.text)[0].get(name, _Package()))


def _cases(package: _Package, folder: str, files: dict[str, str], shown: str) -> Iterator[tuple[str, Case]]:
    """Ids name the folder, since Go's tests belong to a package and move freely among its files."""
    for test, outcome in package.outcomes.items():
        if test:
            path = files.get(test.partition("/")[0], folder)
            detail = "" if outcome == "passed" else "".join(package.printed[test] or package.printed[""])
            yield f"{folder}::{test}", case_in(path, outcome or "failed", detail)
    explained = any(test and outcome in ("failed", None) for test, outcome in package.outcomes.items())
    if package.outcomes.get("") == "failed" and not explained:
        errors = re.findall(r"^\S+\.go:\d+.*\n", shown, re.MULTILINE)
        detail = "".join([*errors, *package.printed[""]])
        for path in set(files.values()) or [folder]:
            yield path, case_in(path, "failed", detail)


def _folder(job: Job, package: str) -> str:
    """That of the innermost module that holds the package."""
    folders = {}
    for path in job.tree.matching("go.mod"):
        module = re.search(r'^module\s+"?([^\s"]+)', job.tree.text(path), re.MULTILINE)
        if module and f"{package}/".startswith(f"{module[1]}/"):
            folders[f"{module[1]}/"] = posixpath.normpath(f"{path}/..{package.removeprefix(module[1])}")
    unnamed = posixpath.normpath(f"{job.folder}/{package.partition('/')[2]}")
    return folders[max(folders, key=len)] if folders else unnamed


def _test_files(job: Job, folder: str) -> dict[str, str]:
    """The file of each test function."""
    paths = job.tree.matching(posixpath.normpath(f"/{folder}/*_test.go"))
    return {
        name: path for path in paths for name in _FUNCTION.findall(job.tree.text(path)) if name != "TestMain"
    }
