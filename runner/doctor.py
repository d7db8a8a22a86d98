"""What a run on a repo would meet: the engine, what is detected, and each check's baseline."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import tomli_w

from runner.environment.own_system import DEVCONTAINERS
from runner.environment.spec import resources, system
from runner.errors import RunError
from runner.evaluator.observation import Observation
from runner.evaluator.rules.sides import ending, green
from runner.evaluator.rules.summary import absent_checks, describe
from runner.frozen import Frozen
from runner.home import home
from runner.job import Job, open_job
from runner.record.judgement import Status
from runner.request import Request
from runner.task.contract import Check, Kind
from sandboxes.protocol import SandboxError, Tell

_HINTS = """\
# If the environment is the wrong guess, these replace what was detected:
# image = "NAME"
# setup = ["COMMAND"]     # installs dependencies, with network
# prepare = ["COMMAND"]   # builds the project, offline, for each tree
"""


class Found(Frozen):
    language: str
    folder: str
    origin: str
    dependencies: tuple[str, ...]
    """The files that declare them."""


class Baseline(Frozen):
    name: str
    kind: Kind
    status: Status
    """`inherited` is red on the base, which blocks no change."""
    command: str = ""
    folder: str = "."
    origin: str = ""
    base: str = ""
    seconds: float = 0
    detail: str = ""


class Diagnosis(Frozen):
    repo: Path
    base: str
    sandbox: str | None
    engine: str | None
    packages: tuple[Found, ...]
    checks: tuple[Baseline, ...]
    not_run: tuple[str, ...]
    warnings: tuple[str, ...]
    reasons: tuple[str, ...]
    """Why a run would end in `error`."""
    runner_toml: str


def diagnose(request: Request, tell: Tell) -> Diagnosis:
    with tempfile.TemporaryDirectory(dir=home("doctor")) as folder, open_job(request, Path(folder)) as job:
        sandbox, engine, seen = None, None, dict[str, Observation]()
        warnings, reasons = [*job.notices, *_unused(job)], []
        try:
            sandbox = job.engine.name
            root = job.engine.system(system(job.plan, job.store, job.store.tree(job.contract.start)), tell)
            health = job.engine.health(resources(job.settings), root)
            engine = health.summary
            warnings += health.troubles
            with job.evaluator(job.environment(tell)) as evaluator:
                tell("Running the checks on the base.")
                seen |= evaluator.baseline()
        except (RunError, SandboxError) as error:
            reasons.append(str(error))
        checks = [_baseline(check, seen.get(check.name)) for check in job.contract.checks]
        reasons += [f"{name} could not run: {it.unavailable}" for name, it in seen.items() if it.unavailable]
        absent = (
            Baseline(name=it.name, kind=it.kind, status=it.status) for it in absent_checks(job.contract)
        )
        return Diagnosis(
            repo=job.contract.repo,
            base=job.contract.base,
            sandbox=sandbox,
            engine=engine,
            packages=tuple(
                Found(language=language, folder=it.folder, origin=it.origin, dependencies=(*it.dependencies,))
                for language, packages in job.plan.by_language.items()
                for it in packages
            ),
            checks=(*checks, *absent),
            not_run=job.contract.not_run,
            warnings=tuple(warnings),
            reasons=tuple(reasons),
            runner_toml=runner_toml(job.terms.config, job.contract.checks),
        )


def runner_toml(config: Mapping[str, object], checks: tuple[Check, ...]) -> str:
    """The repo's settings, with the checks spelled out."""
    tables = {it.name: it.model_dump(exclude={"name", "origin"}, exclude_defaults=True) for it in checks}
    example = "" if checks else '\n# [checks]\n# tests = "COMMAND"\n'
    return f"{_HINTS}\n{tomli_w.dumps({**config, 'checks': tables} if checks else config)}{example}"


def _unused(job: Job) -> list[str]:
    tree = job.store.tree(job.contract.start)
    found = [path for path in DEVCONTAINERS if path in tree and not job.plan.own_system]
    return [f"{path} is not used. To run in it, put `devcontainer = true` in runner.toml." for path in found]


def _baseline(check: Check, seen: Observation | None) -> Baseline:
    about = check.model_dump(include={"name", "kind", "command", "folder", "origin"})
    if not seen:
        return Baseline(**about, status="error", base="not run")
    failed = [name for name, case in (seen.tests or {}).items() if case.outcome == "failed"]
    status: Status = "pass" if green(seen) and not failed and not seen.findings else "inherited"
    if seen.unavailable or seen.tests == {}:
        status = "error" if seen.unavailable else "absent"
    detail = "\n".join(failed[:5]) or ("" if status == "pass" or seen.findings else ending(seen))
    return Baseline(**about, status=status, base=describe(seen), seconds=seen.seconds, detail=detail)
