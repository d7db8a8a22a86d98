"""tox's environments, in its INI and TOML forms."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from runner.environment.toolchains.python.job import Job, with_defaults
from runner.environment.toolchains.python.project import Project
from runner.environment.toolchains.python.source import dig, strings, table

_CONDITION = re.compile(r"([\w.!{},\s-]+):\s+(.*)")
_REFERENCE = re.compile(r"\{\[([^]]+)\](\w+)\}")


def tox_jobs(project: Project, python: str) -> list[Job]:
    """`python` is a version such as `3.12`, which decides the conditional lines."""
    return [*_tox_ini(project, python), *_tox_toml(project)]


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
        yield Job(origin, name, commands, _requirements(project, env), variables, default=not name)


def _requirements(project: Project, env: Any) -> tuple[str, ...]:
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
        lines.append(with_defaults(re.sub(r"\{env_?python\}", "python", line)))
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
        yield Job(origin, name, tuple(map(shlex.join, words)), _requirements(project, env), default=not name)


def _tox_words(command: Any) -> list[str]:
    parts = command if isinstance(command, list) else ()
    return [
        word
        for part in parts
        for word in strings(part, "default") or strings(with_defaults(str(part)))
        if "{" not in word
    ]
