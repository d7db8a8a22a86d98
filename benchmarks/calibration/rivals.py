"""The two usual ways to judge a change. They get the same environment as the verdict, and fresh sandboxes."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from junitparser import JUnitXml

from benchmarks.calibration.changes import Change, Reference
from runner.environment.environment import Environment
from runner.errors import RunError
from runner.job import Job, open_job
from runner.request import Request
from runner.task.reading import read_task
from runner.task.task import Task
from runner.workspace.checkout import checkout
from sandboxes.protocol import Sandbox

TIMEOUT = 300
REPORT = "/tmp/report.xml"

_reference_tests: dict[str, frozenset[str]] = {}
"""By commit, since most cases share theirs."""


@dataclass(frozen=True)
class Rivals:
    """Whether each accepts a change."""

    exit_status: bool
    swe_bench: bool | None
    """None for a reference fix, which that method accepts by definition."""


def ask_rivals(change: Change, sandbox: str | None) -> Rivals:
    task = read_task(str(change.task)) if change.task else Task()
    request = Request(task=task, repo=change.repo, base=change.base, flags={"sandbox": sandbox})
    with tempfile.TemporaryDirectory() as folder, open_job(request, Path(folder)) as job:
        bench = _Bench(job, job.environment(lambda _: None))
        commands = change.commands or tuple(
            f"cd {quote(check.folder)} && {check.command}"
            for check in job.plan.checks
            if check.kind in ("tests", "types", "lint")
        )
        return Rivals(
            exit_status=bench.all_exit_zero(change.tested, commands),
            swe_bench=bench.named_tests_pass(change.reference) if change.reference else None,
        )


@dataclass(frozen=True)
class _Bench:
    job: Job
    environment: Environment

    def all_exit_zero(self, commit: str, commands: tuple[str, ...]) -> bool:
        with self._prepared(commit) as sandbox:
            return all(sandbox.run(command, timeout=TIMEOUT).ok for command in commands)

    def named_tests_pass(self, reference: Reference) -> bool:
        """Fail-to-pass and pass-to-pass tests are together those that pass on the reference.
        As in SWE-bench, one that does not do so every time is left out."""
        solved, command = reference.solved, reference.junit_command
        if solved not in _reference_tests:
            _reference_tests[solved] = self._passing(solved, command) & self._passing(solved, command)
        if not _reference_tests[solved]:
            raise RunError(f"No test passes on the reference under `{command}`.")
        return _reference_tests[solved] <= self._passing(reference.restored, command)

    def _passing(self, commit: str, command: str) -> frozenset[str]:
        with self._prepared(commit) as sandbox:
            sandbox.run(command.replace("{report}", REPORT), timeout=TIMEOUT)
            report = sandbox.read(REPORT, limit=2**20)
        suites = JUnitXml.fromstring(report) if report else ()
        return frozenset(
            f"{test.classname}::{test.name}" for suite in suites for test in suite if test.is_passed
        )

    @contextmanager
    def _prepared(self, commit: str) -> Iterator[Sandbox]:
        store, environment = self.job.store, self.environment
        with (
            checkout(store, self.job.contract.base, store.tree(commit), environment.owner) as files,
            environment.start(files) as sandbox,
        ):
            environment.prepare(sandbox)
            yield sandbox
