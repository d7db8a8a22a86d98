"""What to install for a package: all that its checks need, and little else."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name

from runner.environment.cache import digest
from runner.environment.toolchain import inside
from runner.environment.toolchains.python.checks import configuration
from runner.environment.toolchains.python.jobs import Job
from runner.environment.toolchains.python.locks import indexes, locked, redirects
from runner.environment.toolchains.python.project import Project
from runner.environment.toolchains.python.requirements import Listed, Role, expand, name_of, parse, role_of
from runner.environment.toolchains.python.setup_py import without_version
from runner.environment.toolchains.python.source import strings
from sandboxes.protocol import WORKSPACE

TOOLS = ("pytest", "mypy", "pyright", "ruff", "flake8")
_UNUSED = re.compile(
    r"(?:sphinx|mkdocs|myst|tox|nox|jupyter|pre-commit|bump|pylint|python-semantic).*|.*sphinx.*|furo|twine|prek"
    r"|towncrier|codecov|coveralls|pip-tools|pip-audit|check-manifest|ipdb|pudb|ipykernel|notebook|safety"
    r"|bandit|black|isort|yapf|autopep8|commitizen|cibuildwheel|hatch|poetry|uv|ty|pyrefly|basedpyright"
)
"""No check runs these, and they are most of a list of development tools."""
_PLUGINS = {
    r"--(?:no-)?cov\b": "pytest-cov",
    r"(?<!\S)(?:-n ?(?:\d|auto|logical)|--numprocesses|--dist\b)": "pytest-xdist",
    r"--timeout|^timeout\b": "pytest-timeout",
    r"asyncio[-_](?:mode|default)|mark\.asyncio": "pytest-asyncio",
    r"--benchmark-": "pytest-benchmark",
    r"--ds\b|(?i:^django_settings_module)|--reuse-db|mark\.django_db": "pytest-django",
    r"--(?:disable-socket|allow-hosts)": "pytest-socket",
    r"--reruns": "pytest-rerunfailures",
    r"--doctest-(?:plus|rst)": "pytest-doctestplus",
    r"--html\b": "pytest-html",
    r"--randomly-": "pytest-randomly",
    r"--hypothesis-": "hypothesis",
    r"^env\b": "pytest-env",
    r"^mocker$": "pytest-mock",
}
_COMMON = {
    "pytest",
    "mock",
    "hypothesis",
    "freezegun",
    "parameterized",
    "responses",
    "typing-extensions",
    "setuptools",
}
"""What tests import without anyone declaring it. No other name is ever guessed."""
_IN_TESTS = re.compile(r"^[ \t]*(?:from|import) (\w+)|(mark\.(?:asyncio|django_db)|\bmocker\b)", re.MULTILINE)
_LOCAL = re.compile(r"(?:file:)?(\.{1,2}(?:/[^[;]*)?|[\w-]+/[^[;:@]*)(?:\[([^]]*)\])?\s*(?:;.*)?")
_MAX_TEST_FILES = 300


@dataclass(frozen=True)
class Wanted:
    build: tuple[str, ...]
    required: tuple[str, ...]
    optional: tuple[str, ...]
    """In order of preference, where they conflict."""
    constraints: tuple[str, ...]
    options: tuple[str, ...]
    projects: tuple[Project, ...]
    """The package and those of the repo that it depends on. None of them is installed by set-up."""
    declared: Mapping[str, str]
    """By file."""


def wanted(
    project: Project, jobs: Sequence[Job], tools: Collection[str], commands: str, siblings: Sequence[Project]
) -> Wanted:
    """`tools` must be there, and `commands` may ask for their plugins."""
    lists = [*project.lists, *_from_jobs(project, jobs), *locked(project), *indexes(project)]
    lists += [each for above in siblings if _is_workspace(above, project) for each in _shared(above)]
    local = _Local(project, siblings)

    def lines(*roles: Role) -> list[str]:
        return [line for role in roles for listed in lists if listed.role == role for line in listed.lines]

    def useful(found: Iterable[str]) -> list[str]:
        unwanted = {tool for tool in TOOLS[1:] if tool not in tools}
        names = ((line, name_of(line)) for line in local.resolve(found))
        return [
            line
            for line, name in names
            if name in tools
            or name in imported
            or not (_UNUSED.fullmatch(name) or name.split("-")[0] in unwanted)
        ]

    imported, signs = _imports(project) if "pytest" in tools or "unittest" in tools else (set(), set())
    first_tests = next((listed.lines for listed in lists if listed.role == "tests"), ())
    required = [*local.resolve(lines("runtime")), *useful(first_tests)]
    optional = useful(lines("tests", "tools"))
    present = {name_of(line) for line in (*required, *optional)} | local.names
    extras = [line for line in lines("extra") if _provides(name_of(line)) & (imported | {*tools})]
    optional += local.resolve(line for line in extras if name_of(line) not in present)
    optional += sorted(
        imported & _COMMON - {path.split("/")[0].removesuffix(".py") for path in project.files}
    )
    if "pytest" in tools:
        optional += _plugins(project, [commands, *signs])
    pinned = {
        name_of(line) for line in (*required, *optional, *lines("constraints")) if re.search("[=<>]", line)
    }
    hooks = [
        line
        for job in jobs
        if job.origin.startswith(".pre-") and _runs(job, tools)
        for line in job.requirements
    ]
    optional += [line for line in hooks if name_of(line) not in pinned | (present - {*tools})]
    # PyPI's pyright would fetch Node when first run, and checks have no network.
    optional += ["pyright[nodejs]" if tool == "pyright" else tool for tool in tools if tool != "unittest"]
    required += ["pytest"] if "pytest" in tools else []
    required += [
        f"{WORKSPACE}/{each.folder}{'[test,tests,testing]' * (each is project)}"
        for each in local.projects
        if each.dynamic
    ]
    build = [line for each in local.projects if each.installable for line in _build_requirements(each)]
    return Wanted(
        build=_unique(build),
        required=_unique(line for line in required if name_of(line) not in local.names),
        optional=_unique(
            line for line in optional if line not in required and name_of(line) not in local.names
        ),
        constraints=_unique(line for line in lines("constraints") if name_of(line) not in local.names),
        options=_unique(lines("options")),
        projects=tuple(local.projects),
        declared=_declared(lists, local),
    )


def _unique(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(lines))


def _runs(job: Job, tools: Collection[str]) -> bool:
    return any(call.words[0] in tools for call in job.calls)


def _from_jobs(project: Project, jobs: Sequence[Job]) -> Iterator[Listed]:
    for job in jobs:
        if job.requirements and not job.origin.startswith(".pre-"):
            for_tests = job.default or job.name in ("test", "tests", "hatch-test", "unit")
            for_tools = _runs(job, TOOLS[1:]) or role_of(job.name) == "tools"
            yield from expand(
                project, job.origin, job.requirements, "tools" if for_tests or for_tools else "extra"
            )


def _is_workspace(above: Project, project: Project) -> bool:
    return above.folder != project.folder and above.folder in (each.folder for each in project.upwards())


def _shared(workspace: Project) -> Iterator[Listed]:
    """A workspace's root holds its members' development tools."""
    return (replace(each, role="tools") for each in workspace.lists if each.role in ("tests", "tools"))


def _build_requirements(project: Project) -> list[str]:
    lines = [line for listed in project.lists if listed.role == "build" for line in listed.lines]
    return lines if "build-system" in project.pyproject else ["setuptools", *lines]


def _imports(project: Project) -> tuple[set[str], set[str]]:
    """The modules that its tests import, and signs of the plugins that they use."""
    files = [*(path for path in project.files if path.endswith("conftest.py")), *project.test_files]
    found = [each for path in files[:_MAX_TEST_FILES] for each in _IN_TESTS.findall(project.text(path))]
    modules = {module for module, _ in found if module and module not in sys.stdlib_module_names}
    return set(map(str, map(canonicalize_name, modules))), {sign for _, sign in found if sign}


def _provides(name: str) -> set[str]:
    """The modules that a distribution of this name is likely to hold."""
    return {name, re.sub(r"^(?:python-|py)|-(?:python|binary)$", "", name)}


def _plugins(project: Project, more: Sequence[str]) -> list[str]:
    settings = (configuration(project, "pytest") or ("", {}))[1]
    text = "\n".join([*settings, " ".join(strings(settings, "addopts")), *more])
    listed = [name for line in strings(settings, "required_plugins") for name in line.split()]
    return listed + [name for sign, name in _PLUGINS.items() if re.search(sign, text, re.MULTILINE)]


class _Local:
    """Follows requirements that lead back into the repo."""

    def __init__(self, project: Project, siblings: Sequence[Project]) -> None:
        self.projects = [project]
        self.files: list[str] = []
        self._siblings = {each.name: each for each in (*siblings, project) if each.name}
        self._redirects = redirects(project)
        self._extras: set[tuple[str, str]] = set()

    @property
    def names(self) -> set[str]:
        return {each.name for each in self.projects if each.name}

    def resolve(self, lines: Iterable[str], at: Project | None = None) -> list[str]:
        return [each for line in lines for each in self._resolve(line, at or self.projects[0])]

    def _resolve(self, line: str, at: Project) -> list[str]:
        name, requirement = name_of(line), parse(line)
        extras = requirement.extras if requirement else set()
        if name in self._siblings:
            return self._enter(self._siblings[name], extras)
        line = self._redirects.get(name, line)
        if found := _LOCAL.fullmatch(line):
            path, extras = at.path(found[1].strip()), set(re.findall(r"[\w.-]+", found[2] or ""))
        elif line.startswith("/") and name:
            path = line[1:]
        else:
            return [line]
        known = next((each for each in self.projects if each.folder == path), None)
        if known or any(inside(path, manifest) in at.tree for manifest in ("pyproject.toml", "setup.py")):
            return self._enter(known or Project(at.tree, path), extras)
        self.files.append(path)
        return [f"{WORKSPACE}/{path}"]

    def _enter(self, project: Project, extras: Collection[str]) -> list[str]:
        new = all(each.folder != project.folder for each in self.projects)
        self.projects += [project] * new
        fresh = {(project.folder, str(canonicalize_name(extra))) for extra in extras} - self._extras
        self._extras |= fresh
        lists = (
            listed
            for listed in project.lists
            if (new and listed.role == "runtime") or (project.folder, canonicalize_name(listed.name)) in fresh
        )
        return self.resolve([line for listed in lists for line in listed.lines], project)


def _declared(lists: Sequence[Listed], local: _Local) -> dict[str, str]:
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
