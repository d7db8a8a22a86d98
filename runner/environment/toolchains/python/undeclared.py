"""What tests need and no list names. Only well-known names, and the repo's own, are ever installed."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from runner.environment.toolchains.python.checks import configuration
from runner.environment.toolchains.python.project import Project
from runner.environment.toolchains.tables import strings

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
_COMMON = {"mock", "hypothesis", "freezegun", "parameterized", "responses", "typing-extensions", "setuptools"}
_IN_TESTS = re.compile(r"^[ \t]*(?:from|import) (\w+)|(mark\.(?:asyncio|django_db)|\bmocker\b)", re.MULTILINE)
_MAX_TEST_FILES = 300


@dataclass(frozen=True)
class Usage:
    """What a package's tests import, and the signs of plugins in them."""

    modules: frozenset[str]
    signs: frozenset[str]

    def imports(self, distribution: str) -> bool:
        likely = re.sub(r"^(?:python-|py)|-(?:python|binary)$", "", distribution)
        return not self.modules.isdisjoint((distribution, likely))

    @property
    def common(self) -> list[str]:
        return sorted(self.modules & _COMMON)


def usage(project: Project) -> Usage:
    files = [*(path for path in project.files if path.endswith("conftest.py")), *project.test_files]
    found = [each for path in files[:_MAX_TEST_FILES] for each in _IN_TESTS.findall(project.text(path))]
    own = {part for path in project.files if path.endswith(".py") for part in path[:-3].split("/")[:2]}
    modules = {module for module, _ in found if module} - sys.stdlib_module_names - own
    return Usage(frozenset(map(canonicalize_name, modules)), frozenset(sign for _, sign in found))


def plugins(project: Project, texts: Sequence[str]) -> list[str]:
    """Those that pytest's settings, or these commands and signs, cannot do without."""
    found = (configuration(folder, "pytest") for folder in project.upwards())
    _, settings = next(filter(None, found), ("", dict[str, object]()))
    text = "\n".join([*settings, " ".join(strings(settings, "addopts")), *texts])
    listed = [name for line in strings(settings, "required_plugins") for name in line.split()]
    return listed + [name for sign, name in _PLUGINS.items() if re.search(sign, text, re.MULTILINE)]
