"""How the repo's developers run their tools: tox, hatch, nox, pre-commit, Make and CI."""

import ast
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from runner.environment.command import Call, calls
from runner.environment.toolchains.python.project import Project
from runner.environment.toolchains.python.requirements import parse
from runner.environment.toolchains.python.setup_py import parse_script
from runner.environment.toolchains.tables import dig, strings, table, tables, yaml_table

PRE_COMMIT = ".pre-commit-config.yaml"
_CONDITION = re.compile(r"([\w.!{},\s-]+):\s+(.*)")
_REFERENCE = re.compile(r"\{\[([^]]+)\](\w+)\}")
_MAKE_LAUNCHER = r"^\$[({]\w+[)}]\s*((-[WX] \S+ |-[^m\s]\S* )*-m )?"
_HOOKS = {
    "ruff": "ruff check",
    "ruff-check": "ruff check",
    "flake8": "flake8",
    "mypy": "mypy",
    "pyright": "pyright",
}


@dataclass(frozen=True)
class Job:
    origin: str
    name: str
    commands: tuple[str, ...]
    requirements: tuple[str, ...] = ()
    """Lines of a requirements file."""
    env: Mapping[str, str] = field(default_factory=dict)
    default: bool = False
    """It is how the tests are run, unless one asks otherwise."""

    @cached_property
    def calls(self) -> list[Call]:
        return [call for command in self.commands for call in calls(command)]

    def runs(self, programs: Collection[str]) -> bool:
        return any(call.words[0] in programs for call in self.calls)


def jobs(project: Project, python: str) -> list[Job]:
    """The most telling first. `python` is a version such as `3.12`, which decides tox's conditional lines."""
    found = [*_tox_ini(project, python), *_tox_toml(project), *_hatch(project), *_nox(project)]
    return [*found, *_scripts(project), *_pre_commit(project), *_workflows(project)]


def _tox_ini(project: Project, python: str) -> Iterator[Job]:
    origin = "tox.ini" if "tox.ini" in project else "setup.cfg"
    config = project.ini(origin)
    envs = " ".join(table(config, "tox").get(key, "") for key in ("envlist", "env_list"))
    by_factor = [name for name in ("lint", "flake8", "ruff", "mypy", "typing", "types") if name in envs]
    sections = [name.removeprefix("testenv:") for name in config if name.startswith("testenv:")]
    default = {"py", "py3", f"py{python.replace('.', '')}", f"py{python}", python, "linux", "test", "tests"}
    for name in dict.fromkeys(["", *sections, *by_factor]):
        factors = set(re.split(r"[-{},]", name)) if name else default
        section = {**table(config, "testenv"), **table(config, f"testenv:{name}")}
        env = {key: _tox_lines(config, value, factors) for key, value in section.items()}
        pairs = (line.partition("=") for line in strings(env, "setenv") + strings(env, "set_env"))
        commands = tuple(line.lstrip("-! ") for line in strings(env, "commands"))
        variables = {key.strip(): value.strip() for key, _, value in pairs}
        yield Job(origin, name, commands, _tox_requirements(project, env), variables, default=not name)


def _tox_requirements(project: Project, env: Any) -> tuple[str, ...]:
    extras = re.findall(r"[\w.-]+", " ".join(strings(env, "extras")))
    groups = [line for group in strings(env, "dependency_groups") for line in project.group(group)]
    return (*strings(env, "deps"), *groups, *(f".[{extra}]" for extra in extras))


def _tox_lines(config: Mapping[str, Any], value: str, factors: set[str]) -> list[str]:
    for _ in range(3):
        value = _REFERENCE.sub(lambda found: str(dig(config, *found.groups()) or ""), value[:20_000])
    lines = []
    for line in strings(re.sub(r"\\\n", " ", value)):
        if conditional := _CONDITION.fullmatch(line):
            line = conditional[2] if _holds(conditional[1], factors) else ""
        line = re.sub(r"\{(?:toxinidir|tox_root)\}(?:/|\{/\})", "", line)
        line = re.sub(r"\{(?:toxinidir|tox_root)\}", ".", line).replace("{/}", "/")
        lines.append(_with_defaults(re.sub(r"\{env_?python\}", "python", line)))
    return strings(lines)


def _holds(condition: str, factors: set[str]) -> bool:
    """`py{311,312}-!pypy,lint` holds if, for one alternative, every factor does."""
    flat = condition.replace(" ", "")
    for _ in range(4):
        flat = re.sub(
            r"([^,{}]*)\{([^{}]*)\}([^,{}]*)",
            lambda found: ",".join(found[1] + each + found[3] for each in found[2].split(",")),
            flat[:500],
        )
    alternatives = (each.split("-") for each in flat.split(","))
    return any(all((f.lstrip("!") in factors) != f.startswith("!") for f in each) for each in alternatives)


def _tox_toml(project: Project) -> Iterator[Job]:
    origin = "tox.toml" if "tox.toml" in project else "pyproject.toml"
    config = project.toml(origin) if origin == "tox.toml" else table(project.pyproject, "tool", "tox")
    for name, env in {"": table(config, "env_run_base"), **table(config, "env")}.items():
        commands = dig(env, "commands")
        words = (_tox_words(command) for command in (commands if isinstance(commands, list) else ()))
        yield Job(
            origin, name, tuple(map(shlex.join, words)), _tox_requirements(project, env), default=not name
        )


def _tox_words(command: Any) -> list[str]:
    parts = command if isinstance(command, list) else ()
    return [
        word
        for part in parts
        for word in strings(part, "default") or strings(_with_defaults(str(part)))
        if "{" not in word
    ]


def _with_defaults(command: str) -> str:
    """As tox or hatch would run it, given no arguments."""
    return re.sub(r"\{(?:posargs|args)(?::([^{}]*))?\}|\[\]$", lambda found: found[1] or "", command)


def _hatch(project: Project) -> Iterator[Job]:
    origin = "hatch.toml" if "hatch.toml" in project else "pyproject.toml"
    config = project.toml(origin) if origin == "hatch.toml" else table(project.pyproject, "tool", "hatch")
    for name, env in table(config, "envs").items():
        scripts = table(env, "scripts")
        requirements = [*strings(env, "dependencies"), *strings(env, "extra-dependencies")]
        requirements += [f".[{extra}]" for extra in strings(env, "features")]
        commands = (_with_defaults(line) for script in scripts for line in strings(scripts, script))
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
    for repo in tables(yaml_table(project.text(PRE_COMMIT)), "repos"):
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
