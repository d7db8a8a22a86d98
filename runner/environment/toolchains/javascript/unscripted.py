"""What the scripts leave unsaid: a runner for tests that no script runs, and builds that tests rely on."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from shlex import quote

from runner.environment.folders import within
from runner.environment.toolchain import inside
from runner.environment.toolchains.javascript.checks import build_command
from runner.environment.toolchains.javascript.manifest import Manifest
from runner.task.contract import Check

_TEST = re.compile(r"((^|/)(tests?|spec|__tests__)(/.*)?|[._-](test|spec))\.[cm]?[jt]sx?$")
_IMPORT = re.compile(r"""(?:from|import|require)[ (]*["']([^"'\n]+)["']""")
_ASSERTS = re.compile(r"\b(assert|expect\(|tape\b|should\b)")
_BROWSER = re.compile(r"playwright|\bcy\.|QUnit|Deno\.|bun:test")
_SAMPLE = 50


def tests_of(package: Manifest, given: Sequence[str] = ()) -> list[str]:
    """Of the repo's own, a sample of those that read like tests for Node. Others may be fixtures."""

    def named_so(paths: Iterable[str]) -> list[str]:
        return [path for path in paths if within(path, package.folder) and _TEST.search(path)]

    texts = {path: package.tree.text(path) for path in named_so(package.tree.files)[:_SAMPLE]}
    own = [path for path, text in texts.items() if _ASSERTS.search(text) and not _BROWSER.search(text)]
    return [*named_so(given), *own]


def default_runner(
    package: Manifest, tests: Sequence[str], installed: Mapping[str, str]
) -> tuple[Check, tuple[str, ...]]:
    """A check for these tests, and the packages that it needs."""
    text = "\n".join(map(package.tree.text, tests[:_SAMPLE]))
    imported = set(_IMPORT.findall(text))
    typed = any(re.search(r"\.[cm]?tsx?$", path) for path in tests)
    declared = (name for name in ("vitest", "jest", "mocha", "tape") if name in imported or name in installed)
    runner = "node:test" if "node:test" in imported else "jest" if "@jest/globals" in imported else None
    runner = runner or next(
        declared, "vitest" if not text.strip() or re.search(r"\b(it|test)\b[.(]", text) else "node:test"
    )
    suffixed = [path for path in tests if re.search(r"\.(test|spec)\.", path)]
    wanted = "-name '*.test.*' -o -name '*.spec.*'" if suffixed else "-path '*test*' -name '*.*[jt]s'"
    files = f"$(find . -name node_modules -prune -o -type f \\( {wanted} \\) -print | sort)"
    loader = ("tsx",) if typed else ()
    command, needed = {
        "vitest": ("vitest run --globals", ("vitest",)),
        "jest": ("jest --ci", ("jest",)),
        "mocha": (f"mocha{' --require tsx' * typed} {files}", ("mocha", *loader)),
        "tape": (f"tape{' --require tsx/cjs' * typed} {files}", ("tape", *loader)),
        "node:test": (f"{'tsx' if typed else 'node'} --test {files}", loader),
    }[runner]
    if runner == "jest" and typed and "jest" not in installed:
        command, needed = (
            'jest --ci --config \'{"transform":{"ts$":"@swc/jest"}}\'',
            ("jest", "@swc/jest", "@swc/core"),
        )
    check = Check(name=runner, kind="tests", command=command, folder=package.folder, origin=tests[0])
    return check, (*needed, *imported & {"chai", "fast-check"})


def needed_builds(root: Manifest, members: Sequence[Manifest]) -> list[str]:
    """Commands for the packages that others, or their own tests, import in built form.
    One that fails leaves the build check and the tests to say so."""
    by_name = {package.name or package.folder: package for package in (root, *members)}
    uses = {name: by_name.keys() & it.requires.keys() - {name} for name, it in by_name.items()}
    used = set().union(*uses.values())
    try:
        order = list(TopologicalSorter({name: sorted(it) for name, it in uses.items()}).static_order())
    except CycleError:
        order = list(by_name)
    commands = []
    for package in map(by_name.__getitem__, order):
        built = (build_command(package, script) for script in ("build", "compile", "prepare", "prepublish"))
        build = next(filter(None, built), None)
        if build and ((package.name in used and package.is_unbuilt) or _tests_import_build(package)):
            commands.append(
                f"(cd {quote(posixpath.relpath(package.folder, root.folder))} && {build}) || true"
            )
    return commands


def _tests_import_build(package: Manifest) -> bool:
    for test in tests_of(package):
        for name in _IMPORT.findall(package.tree.text(test)):
            relative = name.startswith(".")
            target = (
                posixpath.relpath(inside(posixpath.dirname(test), name), package.folder) if relative else name
            )
            if target in (".", package.name) and package.is_unbuilt:
                return True
            if (
                relative
                and re.match(r"(dist|build|lib|out|cjs|esm)\b", target)
                and not package.resolves(target)
            ):
                return True
    return False
