"""The Python toolchain."""

import json
import posixpath
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from runner.environment.cache import digest
from runner.environment.command import calls
from runner.environment.makefile import rules_for
from runner.environment.toolchain import Needs, Package, inside, recipe
from runner.environment.toolchains import make
from runner.environment.toolchains.python import interpreter, layout
from runner.environment.toolchains.python.checks import detect_checks
from runner.environment.toolchains.python.index import index as index
from runner.environment.toolchains.python.install import Order
from runner.environment.toolchains.python.job import Job
from runner.environment.toolchains.python.jobs import jobs
from runner.environment.toolchains.python.project import Project
from runner.environment.toolchains.python.requirements import name_of, parse
from runner.environment.toolchains.python.wanted import ANALYSERS, Wanted, wanted
from runner.errors import InputError
from runner.task.contract import Check
from runner.workspace.tree import Tree
from sandboxes.protocol import DEPENDENCIES, WORKSPACE, System

_ORIGINS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini")
MANIFESTS = (*_ORIGINS, "pytest.ini", "manage.py", "*requirements*.txt")
SUFFIXES = (".py",)
_TOOLS = ("pytest", "unittest", *ANALYSERS, "coverage", "pylint", "black", "isort", "bandit", "build")
_INSTALLERS = ("pip", "poetry", "pdm", "pipenv")
PROGRAMS = (*_TOOLS, *_INSTALLERS, "python", "python3", "pip3", "uv")

_SHARED = f"{DEPENDENCIES}/venv"
_INSTALL = f"{DEPENDENCIES}/python/install.py"
_BUILD_CONFIG = f"{DEPENDENCIES}/python/setuptools.cfg"
_BUILD = "uv build --wheel --no-build-isolation --no-config --offline --out-dir /tmp/dist"
_ENV = {
    "VIRTUAL_ENV": _SHARED,
    "UV_PROJECT_ENVIRONMENT": _SHARED,
    "UV_PYTHON_INSTALL_DIR": f"{DEPENDENCIES}/python/interpreters",
    "UV_CACHE_DIR": "/tmp/uv-cache",
    "UV_LINK_MODE": "copy",
    "PIP_NO_CACHE_DIR": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1",
}
# pip reads its negative option backwards: 0 turns isolation off.
_OFFLINE_ENV = {
    **dict.fromkeys(("UV_OFFLINE", "UV_NO_SYNC", "UV_FROZEN", "UV_NO_BUILD_ISOLATION", "PIP_NO_INDEX"), "1"),
    "PIP_NO_BUILD_ISOLATION": "0",
}


def packages(tree: Tree, folders: Sequence[str], needs: Needs) -> Sequence[Package]:
    for line in needs.packages:
        if not (requirement := parse(line)) or requirement.url or line.endswith((".whl", ".gz", ".zip")):
            raise InputError(f"{line!r} is not the name of a Python package, with or without a version.")
    projects = _projects(tree, folders)
    python = (interpreter.pinned(projects), interpreter.allowed(projects))
    found: list[Package] = []
    shared: list[str] = []
    for project in projects:
        listed = jobs(project, python[0] or python[1][0])
        checks = detect_checks(project, listed, needs.tests) if needs.checks else []
        commands = _commands(project, needs, checks)
        named = {call.words[0].replace("py.test", "pytest") for call in calls(commands)}
        tools = [tool for tool in _TOOLS if tool in named]
        wants = wanted(project, listed, tools, commands, projects)
        own_venv = f"{_SHARED}-{digest(project.folder)[:6]}"
        reachable = (needs.checks or own_venv in commands) and not needs.own_setup
        apart = reachable and _conflict(shared, wants.required)
        shared += () if apart else wants.required
        venv = own_venv if apart else _SHARED
        found.append(_package(project, wants, checks, listed, needs, venv, python))
    return found


def system(tree: Tree, packages: Sequence[Package]) -> System:
    projects = [Project(tree, package.folder) for package in packages]
    pin, versions = interpreter.pinned(projects), interpreter.allowed(projects)
    prefix = interpreter.host_prefix(pin, versions)
    return System(
        base=f"python:{pin or versions[0]}-slim-bookworm",
        debian="trixie" if _needs_newer_than_bookworm(pin, versions) else "bookworm",
        recipes=(recipe("python"),),
        prefixes=(prefix,) if prefix else (),
    )


def _commands(project: Project, needs: Needs, checks: Sequence[Check]) -> str:
    """All that will be run, with the scripts and Make targets that it leads to."""
    covered = {check.kind for check in checks}
    targets = make.packages(project.tree, [project.folder], needs)[0].checks if needs.checks else ()
    lines = [
        *needs.commands,
        *(it.command for it in (*checks, *(it for it in targets if it.kind not in covered))),
    ]
    for call in [call for line in lines for call in calls(line)]:
        if call.words[0] == "make":
            recipes = "\n".join(rules_for(project.text("Makefile"), call.words).values())
            lines.append(re.sub(r"\t[@-]*(?:\$[({]\w+[)}] (?:-m )?)?", "", recipes))
        script = call.words[1] if call.words[0] in ("sh", "bash") and call.words[1:] else call.text.split()[0]
        lines.append(project.text(script))
    return "\n".join(lines)


def _needs_newer_than_bookworm(pin: str | None, versions: Sequence[str]) -> bool:
    """Where Debian's Python stands in for the official image, bookworm has 3.11 and trixie 3.13."""
    return "3.13" in versions and ("3.11" not in versions or pin in ("3.13", "3.14", "3.15"))


def _projects(tree: Tree, folders: Sequence[str]) -> list[Project]:
    """Below another package, a folder needs a name to be one: a setup.py may be any module."""
    tops: list[str] = []
    for folder in folders:
        project = Project(tree, folder)
        above = {each.folder for each in project.upwards()[1:]} & {*tops}
        has_code = folder == "." or any(path.endswith(".py") for path in project.files)
        separate = not any(Project(tree, each).name for each in above) and "__init__.py" not in project
        if project.name or project.buildable or (has_code and separate):
            tops.append(folder)
    return [Project(tree, folder, tops) for folder in tops or ["."]]


def _conflict(installed: Sequence[str], lines: Sequence[str]) -> bool:
    plain = [each for each in map(parse, installed) if each and not each.marker]
    return any(
        (one.specifier & other.specifier).is_unsatisfiable()
        for one in map(parse, lines)
        for other in plain
        if one and not one.marker and name_of(one.name) == name_of(other.name)
    )


def _package(
    project: Project,
    wants: Wanted,
    checks: Sequence[Check],
    listed: Sequence[Job],
    needs: Needs,
    venv: str,
    python: tuple[str | None, list[str]],
) -> Package:
    origins = [name for name in (*_ORIGINS, *project.requirements_files) if name in project]
    origin = project.path(origins[0]) if origins else "*.py"
    roots = [
        inside(WORKSPACE, each.path(root)) for each in wants.projects for root in layout.import_roots(each)
    ]
    env = _test_env(project, listed)
    installable = [each for each in wants.projects if each.installable]
    anything = wants.required or wants.optional or needs.packages or installable or needs.own_setup
    if needs.no_setup or not anything:
        env |= {} if roots == [WORKSPACE] and not needs.own_image else {"PYTHONPATH": ":".join(roots)}
        return Package(project.folder, origin, tuple(checks), wants.declared, env=env)

    if project.buildable and needs.checks:
        checks = [*checks, _build(project, origin)]
    if venv != _SHARED:
        activate = f"VIRTUAL_ENV={venv} PATH={venv}/bin:$PATH "
        checks = [check.model_copy(update={"command": activate + check.command}) for check in checks]
    mentioned = set(re.findall(r"\b([a-z]+)3? (?:install|sync|run)\b", "\n".join(needs.commands)))
    order = Order(
        venv,
        *python,
        own_image=needs.own_image,
        installers=[name for name in _INSTALLERS if name in mentioned],
        required=wants.required,
        optional=wants.optional,
        essential=wants.essential if needs.own_setup else [],
        added=list(needs.packages),
        constraints=wants.constraints,
        options=wants.options,
        names=[each.name for each in wants.projects if each.name],
        backends={inside(WORKSPACE, each.folder): each.backend for each in installable},
        roots=roots,
    )
    path = f"{DEPENDENCIES}/python/{digest(project.folder)[:6]}.json"

    def step(name: str) -> tuple[str]:
        return (f"python3 -I {_INSTALL} {name} {path}",)

    return Package(
        project.folder,
        origin,
        tuple(checks),
        wants.declared,
        bootstrap=step("environment"),
        setup=step("dependencies"),
        keep=step("finish"),
        prepare=step("project") if installable else (),
        built_from=partial(_built_from, [each.folder for each in installable]),
        runs_unprepared=not any(map(layout.native, installable)),
        scripts={
            _INSTALL: Path(__file__).with_name("install.py").read_bytes(),
            _BUILD_CONFIG: b"[build]\nbuild_base = /tmp/build\n",
            path: json.dumps(asdict(order)).encode(),
        },
        env=_ENV | env,
        offline_env=_OFFLINE_ENV,
        path=(f"{_SHARED}/bin", f"{posixpath.dirname(_INSTALL)}/bin"),
        programs=_host_uv(),
    )


def _built_from(folders: Sequence[str], tree: Tree, base: str) -> object:
    return [layout.built_from(folder, tree, base) for folder in folders]


def _build(project: Project, origin: str) -> Check:
    # setuptools would leave a build/ folder in the tree.
    config = f"DIST_EXTRA_CONFIG={shlex.quote(_BUILD_CONFIG)} " if "setuptools" in project.backend else ""
    return Check(name="build", kind="build", command=config + _BUILD, folder=project.folder, origin=origin)


def _test_env(project: Project, listed: Sequence[Job]) -> dict[str, str]:
    """The variables that tox gives the tests, but for those that steer tools."""
    pairs = (pair for job in listed if job.default and project.folder == "." for pair in job.env.items())
    steering = re.compile(r"(?:PIP|UV|PYTHON|PYTEST|COV|VIRTUAL|PATH|HOME|LD_)|.*\W")
    return {name: value for name, value in pairs if name and "{" not in value and not steering.match(name)}


def _host_uv() -> tuple[Path, ...]:
    """Elsewhere than on Linux it would not run in a sandbox, and set-up installs one."""
    from uv import find_uv_bin

    return (Path(find_uv_bin()),) if sys.platform == "linux" else ()
