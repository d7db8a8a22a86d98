"""Which Python a repo wants, and where this machine has one."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from runner.environment.toolchains.python.project import Project

_PREFERRED = ("3.12", "3.13", "3.11", "3.14", "3.10", "3.15", "3.9", "3.8")
_INSTALLS = (
    ".pyenv/versions/{}.*",
    ".local/share/uv/python/cpython-{}.*",
    ".local/share/mise/installs/python/{}.*",
)


@dataclass(frozen=True)
class Interpreter:
    pin: str | None
    versions: list[str]
    """Those that are allowed, best first, such as `3.12`."""

    @property
    def best(self) -> str:
        return self.pin or self.versions[0]

    @property
    def debian(self) -> str:
        """Where Debian's Python stands in for the official image, bookworm has 3.11 and trixie 3.13."""
        too_old = "3.11" not in self.versions or self.pin in ("3.13", "3.14", "3.15")
        return "trixie" if too_old and "3.13" in self.versions else "bookworm"

    def host_prefix(self) -> Path | None:
        """For a sandbox without images: the pinned version, or the one that runs this, or any that suits."""
        running = f"{sys.version_info.major}.{sys.version_info.minor}"
        on_path = [
            Path(folder).parent for folder in os.get_exec_path() if not Path(folder, "../pyvenv.cfg").exists()
        ]
        for version in sorted(self.versions, key=lambda version: (version != self.pin, version != running)):
            managed = [
                found for pattern in _INSTALLS for found in sorted(Path.home().glob(pattern.format(version)))
            ]
            signs = (f"bin/python{version}", f"lib/python{version}/os.py")
            for prefix in (Path(sys.base_prefix), *reversed(managed), *on_path):
                if all((prefix / name).is_file() for name in signs):
                    return prefix.resolve()
        return None


def choose_interpreter(projects: Sequence[Project]) -> Interpreter:
    versions = _allowed(projects)
    return Interpreter(_pinned(projects, versions), versions)


def _allowed(projects: Sequence[Project]) -> list[str]:
    """The versions that suit them all, best first, or else those that suit the first."""
    for together in (projects, projects[:1]):
        if found := [each for each in _PREFERRED if all(_accepts(project, each) for project in together)]:
            return found
    return list(_PREFERRED)


def _pinned(projects: Sequence[Project], allowed: Sequence[str]) -> str | None:
    """A version file can also hold the name of a virtual environment, or a version that is ruled out."""
    texts = (
        folder.text(name)
        for project in projects[:1]
        for folder in project.upwards()
        for name in (".python-version", "runtime.txt", ".tool-versions")
    )
    found = (version for text in texts for version in re.findall(r"(?m)^(?:c?python[- @])?(3\.\d+)\b", text))
    return next((version for version in found if version in allowed), None)


def _accepts(project: Project, version: str) -> bool:
    try:
        specifiers = SpecifierSet(project.requires_python)
    except InvalidSpecifier:
        return True
    return any(specifiers.contains(f"{version}.{patch}") for patch in range(30))
