"""How the repo's developers run their tools: tox, hatch, nox, pre-commit, Make and CI."""

import ast
import re
import shlex
from collections.abc import Iterator

from runner.environment.toolchains.python.job import PRE_COMMIT, Job, with_defaults
from runner.environment.toolchains.python.project import Project
from runner.environment.toolchains.python.requirements import parse
from runner.environment.toolchains.python.setup_py import parse_script
from runner.environment.toolchains.python.source import strings, table, tables
from runner.environment.toolchains.python.tox import tox_jobs

_MAKE_LAUNCHER = r"^\$[({]\w+[)}]\s*((-[WX] \S+ |-[^m\s]\S* )*-m )?"

_HOOKS = {
    "ruff": "ruff check",
    "ruff-check": "ruff check",
    "flake8": "flake8",
    "mypy": "mypy",
    "pyright": "pyright",
}


def jobs(project: Project, python: str) -> list[Job]:
    """The most telling first. `python` is a version such as `3.12`."""
    found = [*tox_jobs(project, python), *_hatch(project), *_nox(project)]
    return [*found, *_scripts(project), *_pre_commit(project), *_workflows(project)]


def _hatch(project: Project) -> Iterator[Job]:
    origin = "hatch.toml" if "hatch.toml" in project else "pyproject.toml"
    config = project.toml(origin) if origin == "hatch.toml" else table(project.pyproject, "tool", "hatch")
    for name, env in table(config, "envs").items():
        scripts = table(env, "scripts")
        requirements = [*strings(env, "dependencies"), *strings(env, "extra-dependencies")]
        requirements += [f".[{extra}]" for extra in strings(env, "features")]
        commands = (with_defaults(line) for script in scripts for line in strings(scripts, script))
        yield Job(origin, "test" if name == "default" else name, tuple(commands), tuple(requirements))


def _nox(project: Project) -> Iterator[Job]:
    for session in parse_script(project.text("noxfile.py")).body:
        if not isinstance(session, ast.FunctionDef):
            continue
        made: dict[str, list[str]] = {"run": [], "install": []}
        for node in ast.walk(session):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in made:
                words = [str(each.value) for each in node.args if isinstance(each, ast.Constant)]
                made[node.func.attr].append(
                    shlex.join(words) if node.func.attr == "run" else "\n".join(words)
                )
        lines = re.sub(r"(?m)^(-[rce])\n", r"\1 ", "\n".join(made["install"])).splitlines()
        yield Job("noxfile.py", session.name, tuple(made["run"]), tuple(lines))


def _scripts(project: Project) -> Iterator[Job]:
    for name in ("Makefile", "justfile", "scripts/lint.sh", "scripts/lint", "scripts/check", "scripts/test"):
        lines = (line.lstrip("@- \t") for line in _shell_lines(project.text(name)))
        yield Job(name, "", tuple(re.sub(_MAKE_LAUNCHER, "", line) for line in lines))


def _workflows(project: Project) -> Iterator[Job]:
    for name in project.files:
        if name.startswith(".github/workflows/") or name == ".gitlab-ci.yml":
            script = re.sub(r"(?m)^\s*- \S+\s*$", "", project.text(name))  # Such items name a matrix's jobs.
            lines = (re.sub(r"^(?:-\s+)?(?:run:\s*)?", "", line) for line in _shell_lines(script))
            installed = re.findall(r"pip3? install (.*)", project.text(name))
            words = (word.strip("'\"") for line in installed for word in line.split())
            yield Job(name, "workflow", tuple(lines), tuple(filter(parse, words)))


def _shell_lines(text: str) -> list[str]:
    lines = strings(re.sub(r"\\\n", " ", text))
    return [
        line for line in lines if re.search(r"test|mypy|pyright|ruff|flake8", line) and not line.endswith(":")
    ]


def _pre_commit(project: Project) -> Iterator[Job]:
    if PRE_COMMIT not in project:
        return
    import yaml

    try:
        config = yaml.load(project.text(PRE_COMMIT), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return
    for repo in tables(config, "repos"):
        version = re.fullmatch(r"v?(\d+(?:\.\d+)+)", str(repo.get("rev")))
        for hook in tables(repo, "hooks"):
            command = str(hook.get("entry") or _HOOKS.get(str(hook.get("id")), "")).strip()
            if not command or strings(hook, "stages") == ["manual"]:
                continue
            # The hook's own default, which the repo replaces by giving any arguments.
            default = ["--ignore-missing-imports"] if command == "mypy" and "entry" not in hook else []
            arguments = strings(hook, "args") if "args" in hook else default
            # Only a tool's own repo, or its mirror, is tagged with the tool's version.
            tool = command.split()[0]
            pin = [f"{tool}=={version[1]}"] if version and tool in str(repo.get("repo")) else []
            requirements = (*pin, *strings(hook, "additional_dependencies"))
            yield Job(PRE_COMMIT, "", (f"{command} {shlex.join(arguments)}",), requirements)
