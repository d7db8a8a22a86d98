"""What a package's manifests and requirements files declare."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from packaging.utils import canonicalize_name

from runner.environment.toolchains.python.poetry import poetry_lines, poetry_lists, specifier
from runner.environment.toolchains.python.requirements import Listed, Role, expand, requirements_file, role_of
from runner.environment.toolchains.python.setup_py import UNKNOWN, setup_arguments
from runner.environment.toolchains.python.source import Source
from runner.environment.toolchains.tables import dig, strings, table, tables

_REQUIREMENTS = re.compile(
    r"(?:(?:tests?|testing|ci|\.github)/)?[\w.-]*requirements[\w.-]*\.(?:txt|in|pip)"
    r"|requirements/[\w.-]+\.(?:txt|in|pip)"
)
_RUNTIME_FILE = re.compile(r"requirements(?:[-_/](?:base|common|main|prod(?:uction)?|requirements))?\.\w+")
_LISTS = ("install_requires", "extras_require", "**")


@dataclass(frozen=True)
class Project(Source):
    @cached_property
    def script(self) -> Mapping[str, Any]:
        return setup_arguments(self.text("setup.py"))

    @cached_property
    def name(self) -> str:
        names = [
            dig(self.pyproject, "project", "name"),
            dig(self.pyproject, "tool", "poetry", "name"),
            dig(self.pyproject, "tool", "flit", "metadata", "module"),
            dig(self.ini("setup.cfg"), "metadata", "name"),
            self.script.get("name"),
        ]
        return next((canonicalize_name(name) for name in names if isinstance(name, str)), "")

    @property
    def backend(self) -> str:
        return str(dig(self.pyproject, "build-system", "build-backend") or "setuptools.build_meta")

    @cached_property
    def buildable(self) -> bool:
        """It says how it is built. A `[project]` table alone may be an application's list of dependencies."""
        tool = table(self.pyproject, "tool")
        if False in (dig(tool, "uv", "package"), dig(tool, "poetry", "package-mode")):
            return False
        says_how = "build-system" in self.pyproject or "setup.py" in self or "setuptools" in tool
        return bool(self.script or (self.name and says_how))

    @cached_property
    def installable(self) -> bool:
        """It may also need installing for its commands, or to look up its own version."""
        if self.buildable or any(
            table(self.pyproject, "project", key) for key in ("scripts", "entry-points")
        ):
            return True
        main = f"{self.name.replace('-', '_')}/__init__.py"
        return bool(self.name) and "metadata" in self.text(main) + self.text(f"src/{main}")

    @property
    def dynamic(self) -> bool:
        """Only its build backend can tell its dependencies."""
        named = {"dependencies", "optional-dependencies"} & {*strings(self.pyproject, "project", "dynamic")}
        elsewhere = table(self.pyproject, "tool", "setuptools", "dynamic") or "poetry" in self.backend
        return bool(named and not elsewhere) or any(self.script.get(key) is UNKNOWN for key in _LISTS)

    @property
    def requires_python(self) -> str:
        found = [
            dig(self.pyproject, "project", "requires-python"),
            specifier(str(dig(self.pyproject, "tool", "poetry", "dependencies", "python") or "")),
            dig(self.ini("setup.cfg"), "options", "python_requires"),
            self.script.get("python_requires"),
        ]
        return next((each for each in found if each and isinstance(each, str)), "")

    @property
    def requirements_files(self) -> list[str]:
        """A `.in` file counts only where nothing was compiled from it."""
        found = [name for name in self.files if _REQUIREMENTS.fullmatch(name)]
        return [name for name in found if not (name.endswith(".in") and f"{name[:-2]}txt" in found)]

    @cached_property
    def lists(self) -> list[Listed]:
        found = [*self._pyproject(), *poetry_lists(self), *self._setuptools(), *self._pipfile()]
        for name in self.requirements_files:
            # Beside a manifest, a requirements.txt is what its developers happen to install.
            plain: Role = "tools" if self.buildable and not self.dynamic else "runtime"
            role = plain if _RUNTIME_FILE.fullmatch(name) else role_of(name)
            # Compiled, a list of development tools also holds all that the documentation's builder needs.
            if role == "tools" and "dev" in name and "# via" in self.text(name) and self._has_test_list:
                role = "extra"
            found += requirements_file(self, name, role)
        return [listed for listed in found if listed.lines]

    @property
    def _has_test_list(self) -> bool:
        return "tests" in map(role_of, self.requirements_files)

    def _listed(self, file: str, role: Role, lines: list[str], name: str = "") -> Listed:
        return Listed(self.path(file), role, tuple(lines), name)

    def _pyproject(self) -> Iterator[Listed]:
        file = "pyproject.toml"
        project, tool = table(self.pyproject, "project"), table(self.pyproject, "tool")
        if self.installable:
            yield self._listed(file, "build", strings(self.pyproject, "build-system", "requires"))
        yield self._listed(file, "runtime", strings(project, "dependencies"))
        yield self._listed(file, "runtime", strings(tool, "flit", "metadata", "requires"))
        extras = table(project, "optional-dependencies") or table(tool, "flit", "metadata", "requires-extra")
        for name in extras:
            yield self._listed(file, role_of(name), strings(extras, name), name)
        for name in table(self.pyproject, "dependency-groups"):
            default = name in strings(tool, "uv", "default-groups") and role_of(name) == "extra"
            yield self._listed(file, "tools" if default else role_of(name), self.group(name), name)
        yield self._listed(file, "tools", strings(tool, "uv", "dev-dependencies"))
        yield self._listed(file, "tools", strings(tool, "rye", "dev-dependencies"))
        yield self._listed(file, "constraints", strings(tool, "uv", "constraint-dependencies"))
        for name in table(tool, "pdm", "dev-dependencies"):
            yield from expand(self, file, strings(tool, "pdm", "dev-dependencies", name), role_of(name))
        dynamic = table(tool, "setuptools", "dynamic")
        for path in strings(dynamic, "dependencies", "file"):
            yield from requirements_file(self, path, "runtime")
        for name in table(dynamic, "optional-dependencies"):
            for path in strings(dynamic, "optional-dependencies", name, "file"):
                yield from requirements_file(self, path, role_of(name))

    def group(self, name: str) -> list[str]:
        """A dependency group, with those that it includes."""
        groups, names = table(self.pyproject, "dependency-groups"), [name]
        for each in names:
            included = (str(entry.get("include-group")) for entry in tables(groups, each))
            names += [other for other in included if other not in names]
        return [line for each in names for line in strings(groups, each)]

    def _setuptools(self) -> Iterator[Listed]:
        config = self.ini("setup.cfg")
        for file, options, extras in (
            ("setup.cfg", table(config, "options"), table(config, "options.extras_require")),
            ("setup.py", self.script, table(self.script, "extras_require")),
        ):
            yield from self._option(file, "runtime", strings(options, "install_requires"))
            yield from self._option(file, "build", strings(options, "setup_requires"))
            yield from self._option(file, "tools", strings(options, "tests_require"))
            for key in extras:
                name, _, marker = str(key).partition(":")
                lines = [f"{line} ; {marker}" if marker else line for line in strings(extras, key)]
                yield self._listed(file, role_of(name) if name else "runtime", lines, name)

    def _option(self, file: str, role: Role, lines: list[str]) -> list[Listed]:
        return expand(self, file, (re.sub(r"^file:\s*(?!//)", "-r ", line) for line in lines), role)

    def _pipfile(self) -> Iterator[Listed]:
        sections: dict[str, Role] = {"packages": "runtime", "dev-packages": "tools"}
        for section, role in sections.items():
            yield self._listed("Pipfile", role, [*poetry_lines(table(self.toml("Pipfile"), section))])
