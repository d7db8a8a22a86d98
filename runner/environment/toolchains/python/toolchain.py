"""The Python toolchain."""

from collections.abc import Sequence

from runner.environment.cache import digest
from runner.environment.toolchain import Needs, Package, recipe
from runner.environment.toolchains.python.index import index as index
from runner.environment.toolchains.python.interpreter import choose_interpreter
from runner.environment.toolchains.python.package import ORIGINS, SHARED, package
from runner.environment.toolchains.python.project import Project
from runner.environment.toolchains.python.requirements import name_of, parse
from runner.environment.toolchains.python.survey import INSTALLERS, TOOLS, survey
from runner.errors import InputError
from runner.workspace.tree import Tree
from sandboxes.protocol import System

MANIFESTS = (*ORIGINS, "pytest.ini", "manage.py", "*requirements*.txt")
SUFFIXES = (".py",)
PROGRAMS = (*TOOLS, *INSTALLERS, "python", "python3", "pip3", "uv")


def packages(tree: Tree, folders: Sequence[str], needs: Needs) -> Sequence[Package]:
    for line in needs.packages:
        if not (requirement := parse(line)) or requirement.url or line.endswith((".whl", ".gz", ".zip")):
            raise InputError(f"{line!r} is not the name of a Python package, with or without a version.")
    projects = _projects(tree, folders)
    python = choose_interpreter(projects)
    made = []
    shared: list[str] = []
    for project in projects:
        found = survey(project, projects, needs, python.best)
        own = f"{SHARED}-{digest(project.folder)[:6]}"
        # The user's own commands run in the shared environment, unless they name this one.
        reachable = not needs.own_setup and (needs.checks or own in " ".join(needs.commands))
        apart = reachable and _conflict(shared, found.wants.required)
        shared += () if apart else found.wants.required
        made.append(package(found, needs, python, own if apart else SHARED))
    return made


def system(tree: Tree, packages: Sequence[Package]) -> System:
    python = choose_interpreter([Project(tree, each.folder) for each in packages])
    prefix = python.host_prefix()
    return System(
        base=f"python:{python.best}-slim-bookworm",
        debian=python.debian,
        recipes=(recipe("python"),),
        prefixes=(prefix,) if prefix else (),
    )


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
