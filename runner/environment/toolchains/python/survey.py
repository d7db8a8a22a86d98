"""One package, read: its checks, and what they need installed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from runner.environment.command import calls
from runner.environment.makefile import rules_for
from runner.environment.toolchain import Needs
from runner.environment.toolchains import make
from runner.environment.toolchains.python.checks import detect_checks
from runner.environment.toolchains.python.jobs import Job, jobs
from runner.environment.toolchains.python.project import Project
from runner.environment.toolchains.python.wanted import ANALYSERS, Wanted, wanted
from runner.task.contract import Check

TOOLS = ("pytest", "unittest", *ANALYSERS, "coverage", "pylint", "black", "isort", "bandit", "build")
INSTALLERS = ("pip", "poetry", "pdm", "pipenv")
_MAX_SCRIPT = 100_000


@dataclass(frozen=True)
class Survey:
    project: Project
    checks: Sequence[Check]
    wants: Wanted
    installers: list[str]
    """The package managers that the user's commands run."""
    env: dict[str, str]


def survey(project: Project, siblings: Sequence[Project], needs: Needs, python: str) -> Survey:
    found = jobs(project, python)
    checks = detect_checks(project, found, needs.tests) if needs.checks else []
    commands = _followed(project, [*needs.commands, *_detected(project, checks, needs)])
    programs = {call.words[0].replace("py.test", "pytest") for call in calls(commands)}
    wants = wanted(project, found, [tool for tool in TOOLS if tool in programs], commands, siblings)
    managers = re.findall(r"\b([a-z]+)3? (?:install|sync|run)\b", _followed(project, needs.commands))
    return Survey(
        project, checks, wants, [it for it in INSTALLERS if it in managers], _test_env(project, found)
    )


def _detected(project: Project, checks: Sequence[Check], needs: Needs) -> list[str]:
    """The commands of its checks, and of the Make targets that fill in for the kinds that it lacks."""
    targets = make.packages(project.tree, [project.folder], needs)[0].checks if needs.checks else ()
    covered = {check.kind for check in checks}
    return [it.command for it in checks] + [it.command for it in targets if it.kind not in covered]


def _followed(project: Project, commands: Sequence[str]) -> str:
    """With the text of the scripts and Make targets that they run."""
    texts = list(commands)
    for call in (call for command in commands for call in calls(command)):
        if call.words[0] == "make":
            recipes = "\n".join(rules_for(project.text("Makefile"), call.words).values())
            texts.append(re.sub(r"\t[@-]*(?:\$[({]\w+[)}] (?:-m )?)?", "", recipes))
        script = call.words[1] if call.words[0] in ("sh", "bash") and call.words[1:] else call.text.split()[0]
        texts.append(project.text(script)[:_MAX_SCRIPT])
    return "\n".join(texts)


def _test_env(project: Project, found: Sequence[Job]) -> dict[str, str]:
    """The variables that tox gives the tests, but for those that steer tools."""
    pairs = (pair for job in found if job.default and project.folder == "." for pair in job.env.items())
    steering = re.compile(r"(?:PIP|UV|PYTHON|PYTEST|COV|VIRTUAL|PATH|HOME|LD_)|.*\W")
    return {name: value for name, value in pairs if name and "{" not in value and not steering.match(name)}
