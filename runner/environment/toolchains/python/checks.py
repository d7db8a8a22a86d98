"""The checks that a package has, as the commands that its developers would type."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath

from runner.environment.folders import below, overlap, within
from runner.environment.toolchain import inside
from runner.environment.toolchains.python.jobs import Job
from runner.environment.toolchains.python.layout import modules
from runner.environment.toolchains.python.project import Project
from runner.environment.toolchains.python.requirements import name_of
from runner.environment.toolchains.python.source import Source, is_test_file
from runner.environment.toolchains.tables import dig, strings, table
from runner.task.contract import Check, Kind

_CONFIGS = {
    "pytest": (
        "pytest.toml",
        ".pytest.toml",
        "pytest.ini",
        ".pytest.ini",
        "pyproject.toml",
        "tox.ini",
        "setup.cfg",
    ),
    "mypy": ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"),
    "pyright": ("pyrightconfig.json", "pyproject.toml"),
    "ruff": (".ruff.toml", "ruff.toml", "pyproject.toml"),
    "flake8": (".flake8", "setup.cfg", "tox.ini"),
}
_RIVALS: dict[Kind, tuple[str, str]] = {"types": ("mypy", "pyright"), "lint": ("ruff", "flake8")}
_JOB_RUNNERS = ("pre-commit", "tox", "nox")
_NOT_A_CHECK = re.compile(
    r"--(?:version|help|verifytypes|createstub|watch|add-noqa|exit-zero|diff|fix-only)\b|^ruff format"
)
_DROPPED = re.compile(
    r"--(?:(?:no-|unsafe-|show-)?fix(?:es)?|exit-non-zero-on-fix|install-types|non-interactive|statistics|count"
    r"|show-source|verbose|quiet|outputjson)$|-[vq]+$"
)
_DROPPED_WITH_VALUE = re.compile(r"--(?:output-format|format|output-file|cache-dir|junit-xml|[\w-]+-report)$")
_TAKES_A_PATH = ("--exclude", "--extend-exclude", "--per-file-ignores", "--config", "--config-file")
_PYTEST_OPTION = re.compile(r"(?:-[mcpW]|--(?:ignore|deselect|ds|doctest-glob|import-mode|asyncio-mode))$")
_DEFAULT_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")


@dataclass(frozen=True)
class Use:
    """Evidence that the repo uses a tool."""

    origin: str
    arguments: tuple[str, ...] = ()


def detect_checks(project: Project, jobs: Sequence[Job], more_tests: Sequence[str]) -> list[Check]:
    def check(name: str, kind: Kind, words: Sequence[str], origin: str) -> Check:
        return Check(name=name, kind=kind, command=shlex.join(words), folder=project.folder, origin=origin)

    found = []
    if tests := _tests(project, jobs, project.own(more_tests)):
        found.append(check(tests[0], "tests", tests[1].arguments, tests[1].origin))
    for kind, (first, second) in _RIVALS.items():
        uses = {first: _use(project, jobs, first)}
        # Settings for the other one may be an editor's, or left from before a switch.
        uses[second] = _invoked(project, jobs, second) if uses[first] else _use(project, jobs, second)
        for tool, use in uses.items():
            if use and (words := _command(project, tool, use.arguments)):
                found.append(check(tool, kind, words, use.origin))
    return found


def configuration(source: Source, tool: str) -> tuple[str, dict[str, object]] | None:
    """The file that configures a tool, and its settings there."""
    for name in (name for name in _CONFIGS[tool] if name in source):
        if name == "pyproject.toml":
            settings = dig(source.pyproject, "tool", tool)
        else:
            sections = source.toml(name) if name.endswith(".toml") else source.ini(name)
            settings = sections.get(f"tool:{tool}", sections.get(tool, {} if tool in name else None))
        if settings is not None:
            return source.path(name), dict(table(settings, "ini_options") or table(settings))
    return None


def _declared(project: Project, tool: str) -> Use | None:
    lists = (listed for listed in project.lists if listed.role in ("tests", "tools", "runtime"))
    own = (listed for listed in lists if listed.role != "runtime" or not project.buildable)
    return next((Use(listed.origin) for listed in own if tool in map(name_of, listed.lines)), None)


def _invoked(project: Project, jobs: Sequence[Job], tool: str) -> Use | None:
    """The first call that looks at the package's own code, or else the first."""
    uses = [
        Use(project.path(job.origin), () if re.search(r"[${}`]", call.text) else call.words[1:])
        for job in jobs
        for call in job.calls
        if call.words[0] == tool and call.folder == "." and not _NOT_A_CHECK.search(call.text)
    ]
    return min(uses, key=lambda use: not _covers(project, use.arguments), default=None)


def _covers(project: Project, arguments: Sequence[str]) -> bool:
    targets = [inside(".", word) for word in _targets(project, arguments)]
    return not targets or any(overlap(target, module) for target in targets for module in modules(project))


def _use(project: Project, jobs: Sequence[Job], tool: str) -> Use | None:
    if use := _invoked(project, jobs, tool):
        return use
    if found := configuration(project, tool):
        return Use(found[0])
    # Where jobs say what is run, an analyser that none of them runs is left over in a list.
    scripted = any(job.commands for job in jobs) or any(_declared(project, it) for it in _JOB_RUNNERS)
    return None if scripted and tool != "pytest" else _declared(project, tool)


def _command(project: Project, tool: str, given: Sequence[str]) -> list[str]:
    # A path that is not there is a pattern, a subcommand, or meant for another folder.
    arguments = [
        word
        for before, word in pairwise(["", *_kept(given)])
        if word.startswith("-") or _is_value(before, word) or project.exists(word)
        if word != "check"
    ]
    settings = (configuration(project, tool) or ("", {}))[1]
    has_targets = _targets(project, arguments) or {"-p", "-m", "--package", "--module"} & {*arguments}
    if tool == "ruff":
        return ["ruff", "check", "--no-fix", *arguments, *([] if has_targets else ["."])]
    if tool != "mypy" or has_targets or settings.keys() & {"files", "packages", "modules"}:
        return [tool, *arguments]
    members = (Project(project.tree, folder, project.folders) for folder in _nested(project).values())
    targets = modules(project) or below(project.folder, (it.path(m) for it in members for m in modules(it)))
    return ["mypy", *arguments, *targets] if targets else []


def _nested(project: Project) -> dict[str, str]:
    """The packages inside this one: their folders from here, and from the root."""
    return {name: project.path(name) for name in below(project.folder, project.folders) if name != "."}


def _is_value(before: str, word: str) -> bool:
    return before in _TAKES_A_PATH or (before.startswith("-") and not re.search(r"[/*]", word))


def _targets(project: Project, arguments: Sequence[str]) -> list[str]:
    words = (word for before, word in pairwise(["", *arguments]) if before not in _TAKES_A_PATH)
    return [word for word in words if not word.startswith("-") and project.exists(word)]


def _kept(arguments: Sequence[str]) -> Iterator[str]:
    """Without what would fix files, install packages or change the report's form."""
    words = iter(arguments)
    for word in words:
        option, equals, _ = word.partition("=")
        if _DROPPED_WITH_VALUE.match(option):
            if not equals:
                next(words, None)
        elif not _DROPPED.match(word):
            yield word


def _tests(project: Project, jobs: Sequence[Job], given: Sequence[str]) -> tuple[str, Use] | None:
    given = [path for path in given if is_test_file(path)]
    files = [*project.test_files, *given]
    config = configuration(project, "pytest")
    pytest = _use(project, jobs, "pytest") or _invoked(project, jobs, "py.test")
    if not files and (not pytest or _nested(project)):
        return None
    if not pytest and "conftest.py" not in {path.rpartition("/")[2] for path in project.files}:
        if "django" in project.text("manage.py"):
            return "django", Use(project.path("manage.py"), ("python", "manage.py", "test"))
        # unittest passes over a plain test function in silence, and a new file may hold some.
        if (use := _invoked(project, jobs, "unittest")) and all(path in project for path in given):
            return "unittest", Use(use.origin, ("python", "-m", "unittest", *_kept(use.arguments)))
    settings = config[1] if config else {}
    options, targets = _pytest_arguments(project, jobs)
    configured = [path for line in strings(settings, "testpaths") for path in line.split()]
    searched = [path.removeprefix("./").rstrip("/") for path in targets or configured] or ["."]
    if missed := [path for path in given if not any(within(path, folder) for folder in searched)]:
        # By folders that are there already: a hidden test is in no visible tree, and its name is hidden too.
        folders = {next(filter(project.exists, map(str, PurePosixPath(path).parents))) for path in missed}
        targets = ["."] if "." in folders else [*filter(project.exists, searched), *sorted(folders)]
    if files and "python_files" not in settings and not any(map(_DEFAULT_TEST_FILE.search, files)):
        options += ["-o", "python_files=test*.py *_test.py *_tests.py"]
    nested = [f"--ignore={folder}" for folder in _nested(project)]
    origin = config[0] if config else pytest.origin if pytest else project.path(files[0])
    return "pytest", Use(origin, ("python", "-m", "pytest", *options, *nested, *targets))


def _pytest_arguments(project: Project, jobs: Sequence[Job]) -> tuple[list[str], list[str]]:
    """Of the default job's arguments, the options and the paths that decide which tests run."""
    runs = [
        call for job in jobs if job.default for call in job.calls if call.words[0] in ("pytest", "py.test")
    ]
    options: list[str] = []
    targets: list[str] = []
    words = runs[0].words if len(runs) == 1 else ()
    for before, word in pairwise(words):
        if re.search(r"[${}]", word):
            continue
        if _PYTEST_OPTION.match(before):
            options += [before, word]
        elif word == "--doctest-modules" or ("=" in word and _PYTEST_OPTION.match(word.partition("=")[0])):
            options.append(word)
        elif not before.startswith("--cov") and not word.startswith("-") and project.exists(word):
            targets.append(word)
    return options, targets if any(
        within(path, each.rstrip("/")) for path in project.test_files for each in targets
    ) else []
