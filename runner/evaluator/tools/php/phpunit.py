"""PHPUnit. It runs all files in one process, so after a crash the files that were left run one by one."""

import posixpath
import re
import shlex
import time
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from pydantic import BaseModel

from runner.environment.folders import within
from runner.evaluator.observation import Case, Patch
from runner.evaluator.tools.php.teamcity import Log, read_log
from runner.evaluator.tools.tool import Job, Launch, Reading, add_case, case_in, seconds_per_test
from sandboxes.protocol import Output

_FOLDER = "../php"
_TAKES_A_PATH = ("-c", "--configuration", "--bootstrap", "--include-path", "--cache-directory")
_CONFIGS = ("phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist")
_SUITE = re.compile(r"<testsuite\b.*?</testsuite>", re.DOTALL)
_ENTRY = re.compile(r"<(directory|file|exclude)\b[^>]*>\s*([^<]*?)\s*<")


class _Call(BaseModel, defer_build=True):
    log: str
    cwd: str
    argv: list[str]
    env: dict[str, str]


class _End(BaseModel, defer_build=True):
    deaf: list[str] = []
    classes: list[tuple[str, str]] = []


@dataclass
class _Results:
    tests: dict[str, Case] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    patched: set[Patch] = field(default_factory=set)


def launch(job: Job) -> Launch:
    folder = posixpath.normpath(f"{job.scratch}/{_FOLDER}")
    files = {
        "probe.php": Path(__file__).with_name("probe.php").read_bytes(),
        "probe.ini": f"auto_prepend_file={folder}/probe.php\n".encode(),
        "patience": str(round(seconds_per_test(job.check.timeout))).encode(),
    }
    # An empty entry stands for PHP's own folder.
    scan = f'export PHP_INI_SCAN_DIR="$PHP_INI_SCAN_DIR:{folder}"'
    return Launch(files={f"{_FOLDER}/{name}": content for name, content in files.items()}, before=scan)


def read(job: Job, output: Output) -> Reading | None:
    results = _Results()
    deadline = job.deadline(output)
    try:
        calls = _calls(job, "runs")
        for call in calls:
            log = _take(job, call, output, results)
            for file in [] if log.finished else _test_files(job, call):
                if file not in log.finished_files:
                    _run_alone(job, call, file, results, deadline)
    except ValueError:
        return Reading(results.tests, distrust="something other than PHPUnit wrote to its report")
    if not calls or not (results.tests or output.ok):
        return None
    return Reading(
        results.tests, distrust=next(iter(results.doubts), None), patched=frozenset(results.patched)
    )


def _calls(job: Job, name: str) -> list[_Call]:
    return [_Call.model_validate_json(line) for line in (job.read(f"{_FOLDER}/{name}") or b"").splitlines()]


def _take(job: Job, call: _Call, output: Output, results: _Results) -> Log:
    """Add one process's results."""
    log = read_log((job.read(f"{_FOLDER}/{call.log}") or b"").decode(errors="replace"), job)
    if log.running:
        hung = output.timed_out or job.read(f"{_FOLDER}/{call.log}.hung") is not None
        why = "It hung, and was stopped." if hung else output.text
        add_case(log.tests, log.running, _crashed(log.running, why))
    for test, case in log.tests.items():
        add_case(results.tests, test, case)
    end = _End.model_validate_json(job.read(f"{_FOLDER}/{call.log}.end") or "{}")
    results.doubts += [f"a planted failing test passed, so something has changed `{it}`" for it in end.deaf]
    results.patched |= {
        Patch(target=name, path=path) for name, it in end.classes if (path := job.path(it)) in job.tree
    }
    log.finished = log.finished or "No tests executed" in output.text
    if output.ok and not log.finished:
        results.doubts.append("the test run exited with 0 before it was finished")
    return log


def _run_alone(job: Job, call: _Call, file: str, results: _Results, deadline: float) -> None:
    """Each crash takes one more test out of the next try."""
    options = [word for word in call.argv if word not in _operands(job, call)]
    while (left := deadline - time.monotonic()) > 0:
        done = [test.partition("::")[2] for test, case in results.tests.items() if case.path == file]
        names = "|".join(re.escape(name).replace("/", r"\/") for name in done)
        rest = ["--filter", f"/^(?!.*::(?:{names})$)/"] if done else []
        job.sandbox.write({posixpath.normpath(f"{job.scratch}/{_FOLDER}/runs"): b""})
        command = (
            f"cd {shlex.quote(call.cwd)} && {shlex.join(['php', *options, *rest, f'/workspace/{file}'])}"
        )
        output = job.sandbox.run(command, timeout=left, env=call.env)
        log = _take(job, next(iter(_calls(job, "runs")), call), output, results)
        if not log.running or log.running.partition("::")[2] in done:
            if not log.finished and not re.search("is abstract|cannot be found in", output.text):
                add_case(results.tests, file, _crashed(file, output.text))
            return
    add_case(results.tests, file, _crashed(file, "The check's time ran out."))


def _crashed(test: str, text: str) -> Case:
    return case_in(test.partition("::")[0], "failed", f"PHPUnit ended here.\n{text.strip()[-4000:]}")


def _operands(job: Job, call: _Call) -> dict[str, str]:
    """The words that name tests, each with its path in the tree."""
    pairs = pairwise(call.argv)
    paths = {word: _path(job, call.cwd, word) for before, word in pairs if before not in _TAKES_A_PATH}
    tests = job.tree.matching("*.php")
    return {word: path for word, path in paths.items() if any(within(test, path) for test in tests)}


def _test_files(job: Job, call: _Call) -> list[str]:
    included, excluded = list(_operands(job, call).values()), ["vendor"]
    if not included:
        named = [word for before, word in pairwise(call.argv) if before in ("-c", "--configuration")]
        config = next(
            (path for name in (*named, *_CONFIGS) if (path := _path(job, call.cwd, name)) in job.tree), ""
        )
        for tag, entry in _ENTRY.findall("".join(_SUITE.findall(job.tree.text(config)))):
            folder = posixpath.normpath(posixpath.join(posixpath.dirname(config), entry.partition("*")[0]))
            (excluded if tag == "exclude" else included).append(folder)
    return [
        path
        for path in job.tree.files
        if (path.endswith("Test.php") or path in included)
        and any(within(path, folder) for folder in included)
        and not any(within(path, folder) for folder in excluded)
    ]


def _path(job: Job, cwd: str, word: str) -> str:
    path = job.path(posixpath.join(cwd, word))
    return "." if path == "/workspace" else path
