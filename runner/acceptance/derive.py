"""Tests written from a task's examples and properties, by a model call that never sees a solution."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from filelock import FileLock

from runner.acceptance.consulting import Consultant, Unusable
from runner.acceptance.examples import DerivedTest, checkable, read_tests
from runner.acceptance.placing import Place, place
from runner.evaluator.tools.observe import observe
from runner.frozen import Frozen
from runner.home import home
from runner.job import Job
from runner.task.contract import Overlay
from runner.workspace.checkout import checkout
from sandboxes.protocol import Tell

_SYSTEM = """\
You write the acceptance tests for a change that someone else will make later. You see the repo as it is
now. Answer with one code block that holds the whole test file, and nothing else.

- Give each of the task's examples a test of its own, with exactly its values written in the assertion.
- Add tests for what the goal implies and the examples miss: boundaries, empty and extreme inputs, and cases
  that a tempting wrong solution would get wrong. Test only what the task settles.
- Give each of the task's properties one seeded property test.
- The file must load now and fail now. Look up what does not exist yet inside the tests, not in an import.
- Every test holds its own assertion. The file will be linted and type-checked like the rest of the repo."""


@dataclass(frozen=True)
class Draft:
    path: str
    source: str
    tests: tuple[DerivedTest, ...]
    problem: str = ""
    """Why the user's last edit was refused."""


Approver = Callable[[Draft], bool | str]
"""Answers True to approve, False to derive again, or with an edited source."""


class _Kept(Frozen):
    source: str
    approved: bool


def with_derived_tests(job: Job, consultant: Consultant, approve: Approver | None, tell: Tell) -> Job:
    """They are derived once for a task and a base, so repeats are judged by the same tests."""
    where = place(job.task, job.store.tree(job.contract.start))
    key = hashlib.sha256(f"{job.contract.start}\n{job.task.text}".encode()).hexdigest()
    file = home("derived") / f"{key}.json"

    def derive() -> Draft:
        tell("Deriving tests from the task's examples and properties.")
        return consultant.ask(
            "derived tests", _SYSTEM, where.prompt, lambda source: _vet(job, where, source, tell)
        )

    with FileLock(file.with_suffix(".lock")):
        kept = (
            _Kept.model_validate_json(file.read_bytes())
            if file.exists()
            else _Kept(source=derive().source, approved=False)
        )
        if approve and not (kept.approved or job.settings.accept_derived):
            draft = _draft(job, where, kept.source)
            while (answer := approve(draft)) is not True:
                try:
                    draft = derive() if answer is False else _vet(job, where, answer, tell)
                except Unusable as why:
                    draft = replace(draft, source=str(answer), problem=str(why))
            kept = _Kept(source=draft.source, approved=True)
        file.with_suffix(".draft").write_text(kept.model_dump_json())
        file.with_suffix(".draft").replace(file)

    job = _laid(job, where, kept.source, approved=kept.approved or job.settings.accept_derived)
    prose = tuple(
        f"example with no values to look for in the tests: {e}" for e in job.task.examples if not checkable(e)
    )
    return job.amended(not_enforced=job.contract.not_enforced + prose)


def _laid(job: Job, where: Place, source: str, *, approved: bool) -> Job:
    tree = job.store.compose(None, {where.path: job.store.blob(source.encode())})
    return job.with_overlay(Overlay(author="derived", tree=tree.id, approved=approved), where.packages)


def _draft(job: Job, where: Place, source: str) -> Draft:
    return Draft(where.path, source, tuple(read_tests(source, job.task.examples, job.task.properties)))


def _vet(job: Job, where: Place, source: str, tell: Tell) -> Draft:
    """Read the file, then run it on the base in a sandbox."""
    draft = _draft(job, where, source)
    job = _laid(job, where, source, approved=False)
    environment, tree = job.environment(tell), job.store.tree(job.contract.start)
    with (
        checkout(job.store, job.contract.base, tree, environment.owner) as files,
        environment.start(files) as sandbox,
    ):
        environment.prepare(sandbox)
        seen = [observe(sandbox, check, tree) for check in job.contract.checks if check.kind == "tests"]
    cases = {
        name: case for one in seen for name, case in (one.tests or {}).items() if case.path == where.path
    }
    if where.path in cases and cases[where.path].outcome == "failed":
        raise Unusable(f"it does not load.\n{cases[where.path].detail}")
    if not cases:
        raise Unusable(f"the repo's test command reports no test from {where.path}.")
    if skipped := [name for name, case in cases.items() if case.outcome == "skipped"]:
        raise Unusable(f"{skipped[0]} is skipped or expected to fail.")
    if job.contract.needs_evidence and all(case.outcome == "passed" for case in cases.values()):
        raise Unusable("all its tests pass already, so they cannot show that the task was done.")
    return draft
