"""Installing with npm, pnpm or yarn, and what the result depends on."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.environment.toolchain import Index, inside
from runner.environment.toolchains.javascript.manifest import DEPENDENCY_FIELDS, Manifest
from runner.environment.toolchains.tables import json_table
from sandboxes.protocol import DEPENDENCIES

HOME = f"{DEPENDENCIES}/node"
_GLOBAL = f"npm install --global --ignore-scripts --prefix {HOME}"
_REGISTRY = "$(npm config get registry | sed 's,/$,,')"
_NPM_LOCKS = ("npm-shrinkwrap.json", "package-lock.json")
_WHOLE = (
    *("pnpm-lock.yaml", "yarn.lock", "pnpm-workspace.yaml", ".npmrc", ".yarnrc", ".yarnrc.yml"),
    *(".pnpmfile.cjs", "patches/*.patch", ".yarn/patches", "node_modules"),
)
"""Files in which any change may change what is installed."""
_FIELDS = ("overrides", "resolutions", "pnpm", "packageManager")
_PNPM_FOR_LOCK = {"5": "7", "6": "8"}

NPM = (
    'mkdir -p "$HOME" && printf "%s\\n" "$NPMRC" "$NPMRC_CREDENTIALS" >> "$HOME/.npmrc"',
    # Debian's npm is old, and brings 350 packages that any `require` would find.
    "command -v npm || { major=$(node -p 'parseInt(process.versions.node) < 20 ? 10 : 11') && "
    f"cd {HOME} && mkdir -p bin && COREPACK_HOME=$PWD/npm corepack npm@$major --version && "
    "for it in npm npx; do ln -s $(find $PWD/npm -name $it-cli.js) bin/$it && chmod +x bin/$it; done; }",
)


@dataclass(frozen=True)
class Manager:
    install: str
    """Locked, and with the dependencies' own install scripts."""
    lenient: str
    """For a stale lock, clashing peers, or an install script that cannot work here."""
    bootstrap: tuple[str, ...] = ()


def manager(root: Manifest) -> Manager:
    declared = re.match(r"(npm|pnpm|yarn)@(\d[\w.-]*)", str(root.fields.get("packageManager")))
    name, version = declared.groups() if declared else (None, "")
    if name == "pnpm" or (not name and root.has("pnpm-lock.yaml", "pnpm-workspace.yaml")):
        lock = re.match(r"lockfileVersion: '?(\d)", root.text("pnpm-lock.yaml"))
        version = version or _PNPM_FOR_LOCK.get(lock[1] if lock else "", "10")
        install = (
            "pnpm install --store-dir /tmp/pnpm --package-import-method copy --config.engine-strict=false"
        )
        # Version 12 is a native program, which an install script puts in place.
        bootstrap = f"{_GLOBAL} --ignore-scripts=false pnpm@{version}"
        return Manager(install, f"{install} --no-frozen-lockfile --ignore-scripts", (bootstrap,))
    if name == "yarn" or (not name and root.has("yarn.lock")):
        return _yarn(root, version)
    install = "npm ci" if root.has(*_NPM_LOCKS) else "npm install --no-package-lock"
    return Manager(install, "npm install --ignore-scripts --legacy-peer-deps --engine-strict=false")


def _yarn(root: Manifest, version: str) -> Manager:
    lock = re.search(r"^__metadata:\s+version: (\d{1,4})", root.text("yarn.lock"), re.MULTILINE)
    version = version or ("1" if not lock else "3" if int(lock[1]) < 8 else "4")
    if version.partition(".")[0] != "1":
        install = f'YARN_NPM_REGISTRY_SERVER="{_REGISTRY}" YARN_ENABLE_GLOBAL_CACHE=true yarn install'
        lenient = f"YARN_ENABLE_SCRIPTS=false {install} --no-immutable"
        if not lock:  # Without one it runs no script.
            lenient += f' && install -D yarn.lock "{HOME}/links$PWD/yarn.lock"'
        return Manager(f"{install} --immutable", lenient, (f"{_GLOBAL} --force @yarnpkg/cli-dist@{version}",))
    install = f'yarn install --non-interactive --ignore-engines --registry "{_REGISTRY}"'
    # This lock holds whole addresses, which would pass the host's registry by.
    mirror = rf'sed -i -E "s#https://registry\.(yarnpkg|npmjs)\.\w+#{_REGISTRY}#" yarn.lock'
    bootstrap = (f"{_GLOBAL} --force yarn@{version}", *([mirror] if root.has("yarn.lock") else []))
    return Manager(f"{install} --frozen-lockfile", f"{install} --ignore-scripts", bootstrap)


def dependencies(root: Manifest, members: Sequence[Manifest]) -> dict[str, str]:
    own = {package.name for package in (root, *members)} if members else set()
    parts = {package.path: _declared(package, own) for package in (root, *members)}
    parts |= {inside(root.folder, name): _npm_lock(root.text(name)) for name in _NPM_LOCKS}
    whole = root.tree.matching(*(f"/{inside(root.folder, name)}" for name in _WHOLE))
    parts |= {path: root.tree.files[path].blob for path in whole}
    return {path: part for path, part in parts.items() if part}


def _declared(package: Manifest, own: set[str]) -> str:
    """A release bumps the ranges by which a workspace's packages name each other."""
    required = {
        field: {name: "" if name in own else it for name, it in package.strings(field).items()}
        for field in DEPENDENCY_FIELDS
    }
    fields = {**required, **{field: package.fields.get(field) for field in _FIELDS}}
    fields |= {"name": package.name, "bin": package.fields.get("bin")} if own else {}
    stated = {field: value for field, value in fields.items() if value}
    return json.dumps(stated, sort_keys=True) if stated else ""


def _npm_lock(text: str) -> str:
    lock = json_table(text)
    packages = lock.get("packages")
    if isinstance(packages, dict):
        installed = {path: entry for path, entry in packages.items() if "node_modules/" in path}
    else:
        installed = lock.get("dependencies", {})
    return json.dumps(installed, sort_keys=True) if installed else ""


def index() -> Index:
    registries: list[str] = []
    secrets: list[str] = []
    variables, credentials = {}, {}
    for key, value in _host_settings():
        if key == "registry":
            variables["npm_config_registry"] = variables["COREPACK_NPM_REGISTRY"] = value.rstrip("/")
        elif re.search(r"(^|:)(_auth|_authToken|_password)$", key) or re.search("//[^/]*@", value):
            credentials[name := f"NPM_CREDENTIAL_{len(secrets)}"] = value
            secrets.append(f"{key}=${{{name}}}")
        elif key.endswith((":registry", ":username")):
            registries.append(f"{key}={value}")
    variables |= {"NPMRC": "\n".join(registries)} if registries else {}
    return Index(variables, credentials | ({"NPMRC_CREDENTIALS": "\n".join(secrets)} if secrets else {}))


def _host_settings() -> Iterator[tuple[str, str]]:
    variables = {name.lower(): value for name, value in os.environ.items()}
    path = Path(variables.get("npm_config_userconfig") or Path.home() / ".npmrc")
    text = path.read_text(errors="replace") if path.is_file() else ""
    for key, value in re.findall(r"^ *([^\s;#=]+) *= *(\S+)", text, re.MULTILINE):
        yield key, os.path.expandvars(value.strip("'\""))
    if registry := variables.get("npm_config_registry"):
        yield "registry", registry
