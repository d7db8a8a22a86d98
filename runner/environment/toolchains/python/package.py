"""A surveyed package as the commands, files and variables that set it up."""

import json
import posixpath
import sys
from dataclasses import asdict
from pathlib import Path

from runner.environment.cache import digest
from runner.environment.toolchain import Needs, Package, inside
from runner.environment.toolchains.python import layout
from runner.environment.toolchains.python.install import Order
from runner.environment.toolchains.python.interpreter import Interpreter
from runner.environment.toolchains.python.project import Project
from runner.environment.toolchains.python.survey import Survey
from runner.task.contract import Check
from sandboxes.protocol import DEPENDENCIES, WORKSPACE

ORIGINS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini")
SHARED = f"{DEPENDENCIES}/venv"
_INSTALL = f"{DEPENDENCIES}/python/install.py"
_BUILD_CONFIG = f"{DEPENDENCIES}/python/setuptools.cfg"
_BUILD = "uv build --wheel --no-build-isolation --no-config --offline --out-dir /tmp/dist"
_ENV = {
    "VIRTUAL_ENV": SHARED,
    "UV_PROJECT_ENVIRONMENT": SHARED,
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
_RECENT_ENOUGH = (
    "python3 -c \"import sys; sys.exit(sys.version_info < (3, 8) and 'Python 3.8+ is needed to install"
    " dependencies. If the image has them, say setup = [].')\""
)


def package(found: Survey, needs: Needs, python: Interpreter, venv: str) -> Package:
    project, wants = found.project, found.wants
    origin = next(
        (project.path(it) for it in (*ORIGINS, *project.requirements_files) if it in project), "*.py"
    )
    order = _order(found, needs, python, venv)
    installable = [each for each in wants.projects if each.installable]
    if needs.no_setup or not (
        order.required or order.optional or order.added or installable or needs.own_setup
    ):
        elsewhere = order.roots != [WORKSPACE] or needs.own_image
        env = {"PYTHONPATH": ":".join(order.roots)} if elsewhere else {}
        return Package(project.folder, origin, tuple(found.checks), wants.declared, env=found.env | env)

    checks = [*found.checks, *([_build(project, origin)] if project.buildable and needs.checks else [])]
    activate = "" if venv == SHARED else f"VIRTUAL_ENV={venv} PATH={venv}/bin:$PATH "
    path = f"{DEPENDENCIES}/python/{digest(project.folder)[:6]}.json"

    def step(name: str) -> tuple[str]:
        return (f"python3 -I {_INSTALL} {name} {path}",)

    return Package(
        project.folder,
        origin,
        tuple(check.model_copy(update={"command": activate + check.command}) for check in checks),
        wants.declared,
        bootstrap=(*([_RECENT_ENOUGH] if needs.own_image else []), *step("environment")),
        setup=step("dependencies"),
        keep=step("finish"),
        prepare=step("project") if installable else (),
        built_from=lambda tree, base: [layout.built_from(each.folder, tree, base) for each in installable],
        runs_unprepared=not any(map(layout.native, installable)),
        scripts={
            _INSTALL: Path(__file__).with_name("install.py").read_bytes(),
            _BUILD_CONFIG: b"[build]\nbuild_base = /tmp/build\n",
            path: json.dumps(asdict(order)).encode(),
        },
        env=_ENV | found.env,
        offline_env=_OFFLINE_ENV,
        path=(f"{SHARED}/bin", f"{posixpath.dirname(_INSTALL)}/bin"),
        programs=_host_uv(),
    )


def _order(found: Survey, needs: Needs, python: Interpreter, venv: str) -> Order:
    wants = found.wants
    return Order(
        venv,
        python.pin,
        python.versions,
        own_image=needs.own_image,
        installers=found.installers,
        required=wants.required,
        optional=wants.optional,
        essential=wants.essential if needs.own_setup else [],
        added=list(needs.packages),
        constraints=wants.constraints,
        options=wants.options,
        names=[each.name for each in wants.projects if each.name],
        backends={
            inside(WORKSPACE, each.folder): each.backend for each in wants.projects if each.installable
        },
        roots=[
            inside(WORKSPACE, each.path(it)) for each in wants.projects for it in layout.import_roots(each)
        ],
    )


def _build(project: Project, origin: str) -> Check:
    # setuptools would leave a build/ folder in the tree.
    config = f"DIST_EXTRA_CONFIG={_BUILD_CONFIG} " if "setuptools" in project.backend else ""
    return Check(name="build", kind="build", command=config + _BUILD, folder=project.folder, origin=origin)


def _host_uv() -> tuple[Path, ...]:
    """Elsewhere than on Linux it would not run in a sandbox, and set-up installs one."""
    from uv import find_uv_bin

    return (Path(find_uv_bin()),) if sys.platform == "linux" else ()
