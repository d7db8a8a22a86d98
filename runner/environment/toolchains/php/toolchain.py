"""Composer packages."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from runner.environment.folders import below
from runner.environment.toolchain import Index, Needs, Package, inside, prefixes, recipe
from runner.environment.toolchains.tables import json_table, strings, table
from runner.errors import InputError
from runner.task.contract import Check, Kind
from runner.workspace.tree import Tree
from sandboxes.protocol import DEPENDENCIES, WORKSPACE, System

MANIFESTS = ("composer.json",)
SUFFIXES = (".php",)
PROGRAMS = ("php", "composer", "phpunit", "phpstan", "phpcs")

_HOME = f"{DEPENDENCIES}/php"
_TOOLS = {"phpunit": "phpunit/phpunit", "phpstan": "phpstan/phpstan", "phpcs": "squizlabs/php_codesniffer"}
_KINDS: dict[str, Kind] = {"phpunit": "tests", "phpstan": "types", "phpcs": "lint"}
_IN_DEBIAN = {_TOOLS["phpunit"], _TOOLS["phpcs"]}
_CONFIGS = {
    "phpunit": ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"),
    "phpstan": ("phpstan.neon", "phpstan.neon.dist", "phpstan.dist.neon"),
    "phpcs": (".phpcs.xml", "phpcs.xml", ".phpcs.xml.dist", "phpcs.xml.dist"),
}
_UNFIT = re.compile(r"--(coverage-|generate-baseline|fix|pro\b|watch|filter|migrate)")
_REQUIREMENT = re.compile(r"[a-z0-9][\w.-]*/[\w.-]+(:[\w.^~<>=*-]+)?", re.ASCII)
_VERSIONS = ("8.3", "8.4", "8.2", "8.5", "8.1", "8.0", "7.4")
_INSTALL = "composer install --no-scripts --no-progress --prefer-dist"


def packages(tree: Tree, folders: Sequence[str], needs: Needs) -> list[Package]:
    for package in needs.packages:
        if not _REQUIREMENT.fullmatch(package):
            raise InputError(
                f"{package!r} is not a Composer package. Give one as `vendor/name` or `vendor/name:^1`."
            )
    return [_package(tree, folder, needs) for folder in folders]


def _package(tree: Tree, folder: str, needs: Needs) -> Package:
    path, lock = inside(folder, "composer.json"), inside(folder, "composer.lock")
    manifest, locked = json_table(tree.text(path)), json_table(tree.text(lock))
    required = {name for name in _requires(manifest) if "/" in name}
    checks = tuple(_checks(tree, folder, manifest, needs))
    commands = " ".join((*needs.commands, *(check.command for check in checks if needs.checks)))
    tools = [tool for tool, package in _TOOLS.items() if tool in commands or package in required]
    install = (
        f"{_INSTALL} || {_INSTALL} --ignore-platform-reqs" if required - _IN_DEBIAN else f"{_INSTALL} || true"
    )
    kept = shlex.quote(inside(f"{_HOME}/kept", f"{folder}/vendor"))
    declared = {
        path: {field: manifest.get(field) for field in ("require", "require-dev", "repositories", "replace")},
        lock: {field: locked.get(field) for field in ("packages", "packages-dev")},
    }
    declared |= {it: {"blob": tree.files[it].blob} for it in tree.matching(f"/{inside(folder, 'vendor')}/")}
    more = shlex.join(needs.packages)
    autoloader = "composer dump-autoload --quiet --no-scripts --no-plugins --ignore-platform-reqs"
    return Package(
        folder=folder,
        origin=path if path in tree else "its source files",
        checks=checks,
        dependencies={
            name: json.dumps(it, sort_keys=True) for name, it in declared.items() if any(it.values())
        },
        bootstrap=(f"mkdir -p {_HOME}/tools",),
        setup=(install,) if required else (),
        keep=(
            *([f"composer require --no-scripts --no-progress {more}"] if more else []),
            "mkdir -p vendor/bin",
            *map(_stand_in, tools),
            f"mkdir -p {kept} && cp -a vendor/. {kept}",
        ),
        # A copy, because the autoloader finds the repo from its own real path.
        link=(
            f"rm -rf vendor && cp -a {kept} vendor",
            f"if [ -f composer.json ]; then {autoloader}; else cp {_HOME}/autoload.php vendor; fi",
        ),
        scripts={
            f"{_HOME}/{script.name}": script.read_bytes() for script in Path(__file__).parent.glob("*.php")
        },
        env={"COMPOSER_NO_INTERACTION": "1", "COMPOSER_ALLOW_SUPERUSER": "1"},
        offline_env={"COMPOSER_DISABLE_NETWORK": "1"},
        path=("vendor/bin", inside(WORKSPACE, f"{folder}/vendor/bin"), f"{_HOME}/tools/vendor/bin"),
    )


def _stand_in(tool: str) -> str:
    fetch = f"composer --working-dir={_HOME}/tools require --no-progress {_TOOLS[tool]}"
    version = f"$({tool} --version | head -1)"
    note = f"runner: Composer did not install {tool}, so the system's copy stands in: {version}"
    found = f'command -v {tool} && echo "{note}" || {fetch}'
    link = f'ln -s "$(command -v {tool})" vendor/bin/.{tool}'
    proxy = f"install {_HOME}/stand-in.php vendor/bin/{tool}"
    return f"[ -e vendor/bin/{tool} ] || {{ {{ {found}; }} && {link} && {proxy}; }}"


def _requires(manifest: Mapping[str, Any]) -> dict[str, str]:
    return {
        name: str(it) for field in ("require", "require-dev") for name, it in table(manifest, field).items()
    }


def _checks(tree: Tree, folder: str, manifest: Mapping[str, Any], needs: Needs) -> Iterator[Check]:
    files = [path for path in below(folder, (*needs.tests, *tree.files)) if not path.startswith("vendor/")]
    tests = sorted(
        {path.partition("/")[0] if "/" in path else "." for path in files if path.endswith("Test.php")}
    )
    sources = [name for name in ("src", "app", "lib") if any(path.startswith(f"{name}/") for path in files)]
    operands = {"phpunit": tests if len(tests) < 2 else ["."], "phpstan": sources, "phpcs": sources}
    for tool, kind in _KINDS.items():
        config = next((name for name in _CONFIGS[tool] if name in files), None)
        program = {"phpstan": "phpstan analyse", "phpunit": "phpunit --do-not-cache-result"}.get(tool, tool)
        command = _scripted(manifest, tool)
        if not command and config:
            command = program
        elif not command and operands[tool] and (tool == "phpunit" or _TOOLS[tool] in _requires(manifest)):
            command = f"{program}{' --standard=PSR12' * (tool == 'phpcs')} {shlex.join(operands[tool])}"
        if command:
            origin = inside(folder, config or ("composer.json" if manifest else tests[0]))
            yield Check(name=tool, kind=kind, command=command, folder=folder, origin=origin)


def _scripted(manifest: Mapping[str, Any], tool: str) -> str | None:
    """The call of a tool in the manifest's scripts, those named `test` first."""
    names = sorted(table(manifest, "scripts"), key=lambda name: name != "test")
    lines = (line for name in names for line in strings(manifest, "scripts", name))
    calls = (re.search(rf"(?:^|[ /])({tool}(?: [^&|;]*)?)(?:$|[&|;])", line) for line in lines)
    return next((call[1].strip() for call in calls if call and not _UNFIT.search(call[1])), None)


def system(tree: Tree, packages: Sequence[Package]) -> System:
    required = _requires(json_table(tree.text(inside(packages[0].folder, "composer.json"))))
    suitable = [version for version in _VERSIONS if _admits(required.get("php", "*"), version)] or _VERSIONS
    # bookworm has PHP 8.2, PHPUnit 9 and PHP_CodeSniffer; trixie has 8.4 and PHPUnit 11.
    attributes = any(b"Framework\\Attributes" in tree.read(path) for path in tree.matching("*Test.php")[:50])
    older = "8.2" in suitable and not attributes and _admits(required.get(_TOOLS["phpunit"], "*"), "9.6")
    debian = "bookworm" if older or _TOOLS["phpcs"] in required else "trixie"
    return System(
        base=f"php:{suitable[0]}-cli", debian=debian, recipes=(recipe("php"),), prefixes=prefixes("php")
    )


def _admits(constraint: str, version: str) -> bool:
    """Whether a Composer constraint takes some release of `MAJOR.MINOR`."""
    have = tuple(map(int, version.split(".")))

    def holds(operator: str, major: str, minor: str, patch: str) -> bool:
        bound = (int(major), int(minor or 0))
        if operator.startswith(("<", ">")):
            return (
                have >= bound if operator[0] == ">" else have < bound or (have == bound and operator == "<=")
            )
        open_ended = operator == "^" or not minor or (operator == "~" and not patch)
        return have[0] == bound[0] and (have >= bound if open_ended else have == bound)

    comparison = r"([<>]=?|[~^]?) *v?(\d{1,4})(?:\.(\d{1,4}))?(?:\.(\d+))?"
    return any(
        all(holds(*it) for it in re.findall(comparison, part)) for part in re.split(r"\|+", constraint[:500])
    )


def index() -> Index:
    return Index(credentials={name: value for name, value in os.environ.items() if name == "COMPOSER_AUTH"})
