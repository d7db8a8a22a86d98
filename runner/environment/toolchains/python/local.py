"""Requirements that lead back into the repo: the package's own extras, its siblings, and paths."""

import re
from collections.abc import Collection, Iterable, Sequence

from packaging.utils import canonicalize_name

from runner.environment.toolchain import inside
from runner.environment.toolchains.python.locks import redirects
from runner.environment.toolchains.python.project import Project
from runner.environment.toolchains.python.requirements import name_of, parse
from sandboxes.protocol import WORKSPACE

_LOCAL = re.compile(r"(?:file:)?(\.{1,2}(?:/[^[;]*)?|[\w-]+/[^[;:@]*)(?:\[([^]]*)\])?\s*(?:;.*)?")


class Local:
    """Replaces each with what it depends on, and remembers the projects and files that it met."""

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
