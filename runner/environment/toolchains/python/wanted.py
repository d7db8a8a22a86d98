"""What to install for a package: all that its checks need, and little else."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from runner.environment.cache import digest
from runner.environment.toolchains.python.jobs import PRE_COMMIT, Job
from runner.environment.toolchains.python.local import Local
from runner.environment.toolchains.python.locks import indexes, locked
from runner.environment.toolchains.python.project import Project
from runner.environment.toolchains.python.requirements import Listed, Role, expand, name_of, parse, role_of
from runner.environment.toolchains.python.setup_py import without_version
from runner.environment.toolchains.python.undeclared import Usage, plugins, usage
from runner.environment.toolchains.tables import strings
from sandboxes.protocol import WORKSPACE

ANALYSERS = ("mypy", "pyright", "ruff", "flake8")
_UNUSED = re.compile(
    r"(?:sphinx|mkdocs|myst|tox|nox|jupyter|pre-commit|bump|pylint|python-semantic).*|.*sphinx.*|furo|twine|prek"
    r"|towncrier|codecov|coveralls|pip-tools|pip-audit|check-manifest|ipdb|pudb|ipykernel|notebook|safety"
    r"|bandit|black|isort|yapf|autopep8|commitizen|cibuildwheel|hatch|poetry|pip|uv|ty|pyrefly|basedpyright"
)
"""No check runs these, and they are most of a list of development tools."""
_TESTS = ("", "test", "tests", "testing")


@dataclass(frozen=True)
class Wanted:
    required: list[str]
    optional: list[str]
    """In order of preference, where they conflict."""
    essential: list[str]
    """The build requirements, tools and plugins among them."""
    constraints: list[str]
    options: list[str]
    projects: Sequence[Project]
    """The package and those of the repo that it depends on. Set-up installs none of them."""
    declared: Mapping[str, str]
    """By file."""


def wanted(
    project: Project, jobs: Sequence[Job], tools: Collection[str], commands: str, siblings: Sequence[Project]
) -> Wanted:
    """`tools` must be there, and `commands` may ask for their plugins or for other declared tools."""
    lists, local = _lists(project, jobs, siblings), Local(project, siblings)
    used, words = usage(project), {*tools, *re.findall(r"\w+", commands), *re.findall(r"[\w-]+", commands)}

    def lines(*roles: Role) -> list[str]:
        return [line for role in roles for listed in lists if listed.role == role for line in listed.lines]

    def useful(found: Iterable[str]) -> list[str]:
        return [line for line in local.resolve(found) if _is_useful(name_of(line), words, used)]

    def foreign(found: Iterable[str]) -> list[str]:
        return [line for line in dict.fromkeys(found) if name_of(line) not in local.names]

    for_tests = next((listed.lines for listed in lists if listed.role == "tests"), ())
    required = [*local.resolve(lines("runtime")), *useful(for_tests), *({"pytest"} & {*tools})]
    optional = useful(lines("tests", "tools"))
    listed = {name_of(line) for line in (*required, *optional)}
    unlisted = (line for line in lines("extra") if name_of(line) not in listed)
    optional += local.resolve(
        line for line in unlisted if name_of(line) in tools or used.imports(name_of(line))
    )
    optional += _from_hooks(jobs, tools, [*required, *optional, *lines("constraints")])
    # PyPI's pyright would fetch Node when first run, and checks have no network.
    for_tools = ["pyright[nodejs]" if tool == "pyright" else tool for tool in tools if tool != "unittest"]
    for_tools += plugins(project, [commands, *used.signs]) if "pytest" in tools else []
    build = [line for each in local.projects if each.installable for line in _build_requirements(each)]
    required += [f"{WORKSPACE}/{each.folder}[test,tests,testing]" for each in local.projects if each.dynamic]
    everything = foreign([*required, *build, *optional, *used.common, *for_tools])
    return Wanted(
        required=foreign(required),
        optional=[line for line in everything if line not in required],
        essential=[line for line in everything if name_of(line) in {*map(name_of, build + for_tools)} - {""}],
        constraints=foreign(lines("constraints")),
        options=foreign(lines("options")),
        projects=local.projects,
        declared=_declared(lists, local),
    )


def _lists(project: Project, jobs: Sequence[Job], siblings: Sequence[Project]) -> list[Listed]:
    above = {each.folder for each in project.upwards()[1:]}
    # A workspace's root holds its members' development tools.
    shared = (listed for each in siblings if each.folder in above for listed in each.lists)
    lists = [*project.lists, *(replace(it, role="tools") for it in shared if it.role in ("tests", "tools"))]
    # Beside a plain list for tests, one such as `test-gpu` is for a suite that is run apart.
    if any(it.role == "tests" and it.name in _TESTS for it in lists):
        lists = [
            replace(it, role="extra") if it.role == "tests" and it.name not in _TESTS else it for it in lists
        ]
    return [*lists, *_from_jobs(project, jobs), *locked(project), *indexes(project)]


def _from_jobs(project: Project, jobs: Sequence[Job]) -> Iterator[Listed]:
    for job in (job for job in jobs if job.requirements and job.origin != PRE_COMMIT):
        for_tests = job.default or job.name in (*_TESTS, "hatch-test", "unit")
        for_tools = (job.runs(ANALYSERS) or role_of(job.name) == "tools") and job.name != "workflow"
        yield from expand(
            project, job.origin, job.requirements, "tools" if for_tests or for_tools else "extra"
        )


def _from_hooks(jobs: Sequence[Job], tools: Collection[str], declared: Sequence[str]) -> list[str]:
    """pre-commit's pins and plugins, where the repo's own lists do not decide."""
    decided = {name_of(line) for line in declared if name_of(line) not in tools or re.search("[=<>]", line)}
    hooks = (job for job in jobs if job.origin == PRE_COMMIT and job.runs(tools))
    return [line for job in hooks for line in job.requirements if name_of(line) not in decided]


def _is_useful(name: str, mentioned: set[str], used: Usage) -> bool:
    unused = _UNUSED.fullmatch(name) or name.split("-")[0] in {*ANALYSERS} - mentioned
    return not unused or name in mentioned or used.imports(name)


def _build_requirements(project: Project) -> list[str]:
    lines = [line for listed in project.lists if listed.role == "build" for line in listed.lines]
    return lines if "build-system" in project.pyproject else ["setuptools", *lines]


def _declared(lists: Sequence[Listed], local: Local) -> dict[str, str]:
    project, *others = local.projects
    by_file: dict[str, list[object]] = {}
    for listed in (*lists, *(listed for other in others for listed in other.lists)):
        lines = sorted(str(parse(line) or line) for line in listed.lines)
        if lines and (listed.role != "extra" or listed.name):
            by_file.setdefault(listed.origin, []).append((listed.role, listed.name, lines))
    for each in (each for each in local.projects if each.dynamic):
        by_file.setdefault(each.path("setup.py"), []).append(without_version(each.text("setup.py")))
        for name in each.requirements_files:
            by_file.setdefault(each.path(name), []).append(strings(each.text(name)))
    for path in local.files:
        by_file[path] = [project.tree.files.get(path)]
    return {path: digest(declared) for path, declared in by_file.items()}
