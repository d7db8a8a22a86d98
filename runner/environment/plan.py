"""Detection: what a tree needs installed, and how it is checked. It runs nothing."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from runner.environment.folders import has_sources, overlap, package_folders, within
from runner.environment.own_system import OwnSystem, own_system
from runner.environment.table import FALLBACK, TOOLCHAINS
from runner.environment.toolchain import Needs, Package
from runner.errors import InputError
from runner.settings import Settings
from runner.task.contract import Check
from runner.workspace.tree import Tree

Packages = Mapping[str, Sequence[Package]]
"""By language."""


@dataclass(frozen=True)
class Plan:
    by_language: Packages
    checks: tuple[Check, ...]
    not_run: tuple[str, ...]
    settings: Settings
    own_system: OwnSystem | None
    needs: Needs

    @property
    def setup(self) -> tuple[str, ...] | None:
        """The user's own lines, which replace the packages'."""
        return _own_setup(self.settings, self.own_system)

    @property
    def prepare(self) -> tuple[str, ...] | None:
        return self.settings.prepare

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self.by_language)

    @property
    def packages(self) -> tuple[Package, ...]:
        return tuple(package for packages in self.by_language.values() for package in packages)

    @property
    def dependencies(self) -> dict[str, list[str]]:
        """What each file declares."""
        declared: dict[str, list[str]] = {}
        for package in self.packages:
            for path, text in package.dependencies.items():
                declared.setdefault(path, []).append(text)
        return declared

    def again(self, tree: Tree, *more_packages: str) -> "Plan":
        """The same checks, with what another tree needs for them."""
        more = (":".join(_with_language(package, self.languages)) for package in more_packages)
        needs = replace(self.needs, packages=(*self.needs.packages, *more))
        found = _packages(tree, needs, self.settings)
        return replace(self, by_language=_needed(found, self.not_run, needs), needs=needs)


def detect(
    tree: Tree,
    settings: Settings,
    more_tests: Sequence[str] = (),
    more_packages: Sequence[str] = (),
    commands: Sequence[str] = (),
) -> Plan:
    """`more_tests` will be laid over the tree, and `commands` run in it. In a repo with several
    languages, each of `more_packages` names its own, as in `python:hypothesis`."""
    own = own_system(tree, settings)
    setup = _own_setup(settings, own)
    named = [table.named(name) for name, table in (settings.checks or {}).items()]
    needs = Needs(
        tests=tuple(more_tests),
        packages=tuple(more_packages),
        commands=(*(check.command for check in named), *commands, *(setup or ()), *(settings.prepare or ())),
        checks=settings.checks is None,
        own_setup=setup is not None,
        no_setup=setup == (),
        own_image=own is not None,
    )
    found = _packages(tree, needs, settings)
    checks = _detected_checks(found) if needs.checks else named
    chosen = _chosen(checks, [posixpath.normpath(entry) for entry in settings.only])
    not_run = tuple(check.name for check in checks if check not in chosen)
    found = _needed(found, not_run, needs)
    not_run += tuple(
        text for packages in found.values() for it in packages for text in it.not_run if needs.checks
    )
    return Plan(found, tuple(chosen), not_run, settings, own, needs)


def _own_setup(settings: Settings, own: OwnSystem | None) -> tuple[str, ...] | None:
    return own.setup if settings.setup is None and own and own.setup else settings.setup


def _packages(tree: Tree, needs: Needs, settings: Settings) -> Packages:
    in_checks = (table.folder for table in (settings.checks or {}).values())
    named = {posixpath.normpath(folder) for folder in (*settings.only, *in_checks)}
    folders = {name: package_folders(each, tree, needs, named) for name, each in TOOLCHAINS.items()}
    if not any(found for name, found in folders.items() if name != FALLBACK):
        folders |= {name: ["."] for name, each in TOOLCHAINS.items() if has_sources(each, tree, needs)}
    languages = [name for name in TOOLCHAINS if folders[name]]
    extra = [_with_language(package, languages) for package in needs.packages]
    found = {}
    for name in languages:
        wanted = replace(needs, packages=tuple(package for language, package in extra if language == name))
        if packages := TOOLCHAINS[name].packages(tree, folders[name], wanted):
            found[name] = packages
    return found


def _with_language(package: str, languages: Sequence[str]) -> tuple[str, str]:
    language, _, name = package.partition(":")
    if language in TOOLCHAINS and name:
        return language, name
    languages = [language for language in languages if language != FALLBACK]
    if not languages:
        raise InputError(f"No package manager was detected that could install {package!r}.")
    if len(languages) > 1:
        raise InputError(
            f"Say which language {package!r} is for: {', '.join(f'{n}:NAME' for n in languages)}."
        )
    return languages[0], package


def _named(package: Package) -> list[Check]:
    return [
        check if check.folder == "." else check.model_copy(update={"name": f"{check.folder}:{check.name}"})
        for check in package.checks
    ]


def _detected_checks(found: Packages) -> list[Check]:
    checks: dict[str, Check] = {}
    for language, packages in found.items():
        others = list(checks.values()) if language == FALLBACK else []
        for check in (check for package in packages for check in _named(package)):
            if not any(other.kind == check.kind and overlap(other.folder, check.folder) for other in others):
                name = f"{check.name}-{language}" if check.name in checks else check.name
                checks[name] = check.model_copy(update={"name": name})
    return list(checks.values())


def _chosen(checks: Sequence[Check], only: Sequence[str]) -> list[Check]:
    def names(entry: str, check: Check) -> bool:
        folder = posixpath.normpath(check.folder)
        aliases = (check.name, check.name.rpartition(":")[2], check.kind, posixpath.basename(folder))
        return entry in aliases or (entry != "." and within(folder, entry))

    for entry in only:
        if not any(names(entry, check) for check in checks):
            known = ", ".join(check.name for check in checks) or "none"
            raise InputError(
                f"`only` names {entry!r}, which is no package or check. The checks are: {known}."
            )
    return [check for check in checks if not only or any(names(entry, check) for entry in only)]


def _needed(found: Packages, not_run: Sequence[str], needs: Needs) -> Packages:
    """Without the packages whose checks are all left out, unless a chosen one above or below may use them."""
    if needs.own_setup or not not_run:
        return found
    left_out = {check.folder for check in _detected_checks(found) if check.name in not_run}
    in_use = {check.folder for check in _detected_checks(found) if check.name not in not_run}
    unused = {folder for folder in left_out if not any(overlap(folder, other) for other in in_use)}
    needed = {
        name: [each for each in packages if each.folder not in unused] for name, packages in found.items()
    }
    return {name: packages for name, packages in needed.items() if packages}
