"""npm, pnpm and yarn packages. A workspace is installed once, at its root, and checked package by package."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from runner.environment.command import calls
from runner.environment.toolchain import Needs, Package, inside, prefixes, recipe
from runner.environment.toolchains.javascript import install, runtime
from runner.environment.toolchains.javascript.checks import find_checks
from runner.environment.toolchains.javascript.install import HOME
from runner.environment.toolchains.javascript.manifest import Manifest
from runner.environment.toolchains.javascript.unscripted import default_runner, needed_builds, tests_of
from runner.errors import InputError
from runner.workspace.tree import Tree
from sandboxes.protocol import WORKSPACE, System

MANIFESTS = ("package.json",)
SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_TOOLS = {name: name for name in ("vitest", "jest", "mocha", "tape", "tsx", "eslint")} | {"tsc": "typescript"}
PROGRAMS = ("node", "npm", "npx", "pnpm", "yarn", *_TOOLS)
index = install.index

_EXTRA = f"{HOME}/extra"
_REQUIREMENT = re.compile(
    r"((?:@[a-z0-9][\w.-]*/)?[a-zA-Z0-9][\w.-]*)(?<!\.tgz)(@[\w^~<>=*][\w.^~<>=*-]*)?", re.ASCII
)
_VARIABLES = {
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "npm_config_update_notifier": "false",
    # Newer versions of pnpm would try to install before each script, and to fetch themselves.
    "pnpm_config_verify_deps_before_run": "false",
    "pnpm_config_pm_on_fail": "ignore",
    "YARN_NODE_LINKER": "node-modules",
    "YARN_ENABLE_TELEMETRY": "false",
}


def packages(tree: Tree, folders: Sequence[str], needs: Needs) -> list[Package]:
    found: list[Package] = []
    covered: set[str] = set()
    for folder in folders:
        if folder not in covered:
            root = _workspace_root(Manifest.read(tree, folder))
            members = root.members()
            covered |= {root.folder, *(member.folder for member in members)}
            found += _workspace(root, members, folders, replace(needs, packages=()) if found else needs)
    return found


def system(tree: Tree, packages: Sequence[Package]) -> System:
    major = runtime.node_version(Manifest.read(tree, packages[0].folder))
    # Older slim images can no longer install Python, and the full ones have it.
    base = f"node:{major}-bookworm-slim" if major >= 18 else f"node:{major}"
    debian = "trixie" if major >= 20 else "bookworm"
    return System(base=base, debian=debian, recipes=(recipe("javascript"),), prefixes=prefixes("node"))


def _workspace_root(package: Manifest) -> Manifest:
    """A task may name only a member, which still has to be installed from the root."""
    above = (Manifest.read(package.tree, str(folder)) for folder in Path(package.folder).parents)
    return next((it for it in above if package.folder in {member.folder for member in it.members()}), package)


def _workspace(
    root: Manifest, members: Sequence[Manifest], folders: Sequence[str], needs: Needs
) -> Iterator[Package]:
    checked = {
        it.folder: find_checks(it, root.requires | it.requires, has_members=it is root and bool(members))
        for it in (root, *members)
        if it.folder in folders
    }
    checks = {folder: found.checks for folder, found in checked.items()}
    programs = (call.words[0] for command in needs.commands for call in calls(command))
    tools = [_TOOLS[program] for program in programs if program in _TOOLS]
    not_run = tuple(line for found in checked.values() for line in found.not_run)
    has_tests = any(check.kind == "tests" for found in checks.values() for check in found)
    nested = tuple(
        f"{folder}/" for folder in folders if folder not in checks and len(folder) > len(root.folder)
    )
    tests = [path for path in tests_of(root, needs.tests) if not path.startswith(nested)]
    # Tests for a browser runner, which is left out, would only fail under another.
    if needs.checks and tests and not has_tests and (needs.tests or not not_run):
        check, needed = default_runner(root, tests, root.requires)
        checks[root.folder] = (check, *checks.get(root.folder, ()))
        tools += needed
    if root.folder != folders[0] and root.folder in folders and not any(checks.values()):
        return
    declared = {name for package in (root, *members) for name in package.requires}
    extras = [] if needs.own_setup or needs.own_image else [tool for tool in tools if tool not in declared]
    extras += [package for package in needs.packages if package not in declared]
    installed = _installed(root, members, sorted(set(extras)))
    yield replace(installed, checks=checks.pop(root.folder, ()), not_run=not_run)
    yield from (Package(folder, inside(folder, "package.json"), it) for folder, it in checks.items() if it)


def _installed(root: Manifest, members: Sequence[Manifest], extras: Sequence[str]) -> Package:
    folders = [posixpath.relpath(package.folder, root.folder) for package in (root, *members)]
    manager = install.manager(root)
    setup: tuple[str, ...] = ()
    if any(package.requires for package in (root, *members)) or members:
        setup = (_modules("disarm", folders), f"{manager.install} || {manager.lenient}")
    if "patch-package" in " ".join(root.strings("scripts").values()):
        setup += ("patch-package",)
    links = shlex.quote(posixpath.normpath(f"{HOME}/links{WORKSPACE}/{root.folder}"))
    # A tree's own node_modules would shadow the tools.
    shadows = shlex.join(f"./{folder}/node_modules" for folder in folders)
    return Package(
        folder=root.folder,
        origin=root.path if root.path in root.tree else "its source files",
        dependencies=install.dependencies(root, members),
        bootstrap=(*install.NPM, *manager.bootstrap, _version_note(root)),
        setup=setup,
        keep=(_modules("keep", folders), *_extra_commands(extras)),
        link=(f"rm -rf {shadows} && cp -RP {links}/. .",),
        prepare=tuple(needed_builds(root, members)),
        scripts=_scripts(),
        env=_VARIABLES,
        offline_env={"npm_config_fetch_retries": "0", "pnpm_config_fetch_retries": "0"},
        path=(
            "node_modules/.bin",
            posixpath.normpath(f"{WORKSPACE}/{root.folder}/node_modules/.bin"),
            "/node_modules/.bin",
            f"{HOME}/bin",
        ),
    )


def _modules(action: str, folders: Sequence[str]) -> str:
    return shlex.join(("node", f"{HOME}/modules.cjs", action, HOME, *folders))


def _extra_commands(extras: Sequence[str]) -> Iterator[str]:
    """They are kept apart so as to disturb no lock. Node looks in /node_modules from any folder."""
    if not extras:
        return
    # With a range npm takes the newest release that supports this Node.
    wanted = [_requirement(extra) for extra in extras]
    specs = shlex.join(found[0] if found[2] else f"{found[0]}@>=0" for found in wanted)
    yield f"cd {_EXTRA} && npm install --prefix . --ignore-scripts {specs}"
    yield f"mkdir -p /node_modules && ln -sfT {_EXTRA}/node_modules/.bin /node_modules/.bin"
    for name in (found[1] for found in wanted):
        target = f"{_EXTRA}/seeded" if name == "fast-check" else f"{_EXTRA}/node_modules/{name}"
        link = f"/node_modules/{name}"
        yield f"mkdir -p {posixpath.dirname(link)} && ln -sfn {target} {link}"


def _requirement(text: str) -> re.Match[str]:
    if not (found := _REQUIREMENT.fullmatch(text)):
        raise InputError(
            f"{text!r} is not an npm package. Give a name, or a name and a version as in `ms@2`."
        )
    return found


def _version_note(root: Manifest) -> str:
    pinned = runtime.pinned_version(root)
    fitting = (
        [pinned] if pinned else [it for it in range(14, 40) if runtime.admits(runtime.engines(root), it)]
    )
    patterns = "|".join(f"v{major}.*" for major in fitting) or "*"
    note = f"runner: The repo asks for Node {pinned or runtime.node_version(root)}, and $(node -v) stands in."
    return f'case $(node -v) in {patterns}) ;; *) echo "{note}";; esac'


def _scripts() -> dict[str, bytes]:
    here = Path(__file__).parent
    seeded = {f"{_EXTRA}/seeded/{path.name}": path.read_bytes() for path in (here / "seeded").iterdir()}
    return {f"{HOME}/modules.cjs": (here / "modules.cjs").read_bytes(), **seeded}
