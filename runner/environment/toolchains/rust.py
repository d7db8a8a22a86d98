"""Cargo packages. A workspace is fetched once, at its root."""

import json
import os
import posixpath
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from runner.environment.folders import within
from runner.environment.toolchain import Index, Needs, Package, inside, prefixes, recipe
from runner.environment.toolchains.tables import Table, dig, strings, tables, toml_table
from runner.errors import InputError
from runner.task.contract import Check, Kind
from runner.workspace.tree import Tree
from sandboxes.protocol import DEPENDENCIES, System

MANIFESTS = ("Cargo.toml",)
SUFFIXES = (".rs",)
PROGRAMS = ("cargo", "rustc")

_HOME = f"{DEPENDENCIES}/cargo"
_TABLES = ("dependencies", "dev-dependencies", "build-dependencies", "target", "patch", "replace")
_CLIPPY_SIGNS = (
    "clippy.toml",
    ".clippy.toml",
    "Cargo.toml",
    "Makefile",
    "justfile",
    "lib.rs",
    "main.rs",
    "*.yml",
    "*.yaml",
)


def packages(tree: Tree, folders: Sequence[str], needs: Needs) -> list[Package]:
    if needs.packages:
        raise InputError("Cargo takes its dependencies from Cargo.toml alone, so none can be added.")
    roots: list[str] = []
    for folder in folders:
        if not any(_is_member(tree, folder, root) for root in roots):
            roots.append(folder)
    return [_package(tree, root) for root in roots]


def _is_member(tree: Tree, folder: str, root: str) -> bool:
    manifest = toml_table(tree.text(inside(root, "Cargo.toml")))
    if "workspace" not in manifest or not within(folder, root):
        return False
    excluded = strings(manifest, "workspace", "exclude")
    return not any(fnmatch(posixpath.relpath(folder, root), pattern) for pattern in excluded)


def _package(tree: Tree, folder: str) -> Package:
    origin, lock = inside(folder, "Cargo.toml"), inside(folder, "Cargo.lock")
    manifests = {
        path: toml_table(tree.text(path)) for path in tree.matching("Cargo.toml") if within(path, folder)
    }
    locked = [crate for crate in tables(toml_table(tree.text(lock)), "package") if "source" in crate]
    declared = {path: _declared(manifest) for path, manifest in manifests.items()}
    declared[lock] = json.dumps(locked, default=str) if locked else ""
    kept_lock = shlex.quote(inside(f"{_HOME}/locks", lock))
    new_lock = f"cp {kept_lock} . 2>/dev/null || cargo generate-lockfile --offline"
    setup: tuple[str, ...] = ()
    if any(declared.values()):
        names = shlex.join(name for it in manifests.values() for name in strings(it, "package", "name"))
        setup = (
            "cargo fetch",
            f"install -D Cargo.lock {kept_lock}",
            # Dependencies are compiled against empty sources, so that nothing of this commit is kept.
            "echo 'fn main() {}' > /tmp/empty.rs",
            "find . -name '*.rs' -not -path './vendor/*' -exec cp /tmp/empty.rs {} ';'",
            "cargo test --workspace --no-run || true",
            f"for name in {names}; do cargo clean --package $name || true; done",
        )
    return Package(
        folder=folder,
        origin=origin,
        checks=tuple(
            Check(
                name="-".join(command.split()[:2]), kind=kind, command=command, folder=folder, origin=origin
            )
            for kind, command in _commands(tree).items()
        ),
        dependencies={path: text for path, text in declared.items() if text},
        bootstrap=(f"mkdir -p {_HOME}",),
        setup=setup,
        # Cargo would write a missing lock during the agent's first build, and so into the diff.
        link=() if lock in tree else (f"[ -f Cargo.lock ] || {new_lock} || true",),
        env={"CARGO_HOME": _HOME, "CARGO_TARGET_DIR": inside(f"{_HOME}/target", folder)},
        offline_env={"CARGO_NET_OFFLINE": "true"},
    )


def _commands(tree: Tree) -> dict[Kind, str]:
    signs = tree.matching(*_CLIPPY_SIGNS)
    commands: dict[Kind, str] = {"tests": "cargo test --workspace --no-fail-fast"}
    if any("clippy" in path or b"clippy" in tree.read(path) for path in signs):
        commands["lint"] = "cargo clippy --workspace --all-targets"
    return commands | {"build": "cargo build --workspace"}


def _declared(manifest: Table) -> str:
    lists = {name: manifest.get(name) for name in _TABLES}
    lists["workspace"] = dig(manifest, "workspace", "dependencies")
    stated = {name: _unversioned(listed) for name, listed in lists.items() if listed}
    return json.dumps(stated, sort_keys=True, default=str) if stated else ""


def _unversioned(value: object) -> object:
    """A release bumps the versions by which a workspace's crates name each other."""
    if not isinstance(value, dict):
        return value
    return {key: _unversioned(it) for key, it in value.items() if key != "version" or "path" not in value}


def system(tree: Tree, packages: Sequence[Package]) -> System:
    names = ("rust-toolchain.toml", "rust-toolchain")
    pins = "\n".join(
        tree.text(inside(folder, name)) for folder in (packages[0].folder, ".") for name in names
    )
    pin = re.search(r"""^(?:channel *= *["'])?(1\.\d+(?:\.\d+)?|nightly)""", pins, re.MULTILINE)
    channel = pin[1] if pin else None
    base = "rustlang/rust:nightly-slim" if channel == "nightly" else f"rust:{channel or 1}-slim"
    return System(base=base, debian="trixie", recipes=(recipe("rust"),), prefixes=_host_toolchain(channel))


def _host_toolchain(channel: str | None) -> tuple[Path, ...]:
    """One of rustup's own folders: the home that holds its proxies also holds registry tokens."""
    home = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    if not (home / "settings.toml").is_file():
        return prefixes("rustc")
    default = toml_table((home / "settings.toml").read_text()).get("default_toolchain", "stable")
    installed = (
        found for name in (channel, default) if name for found in sorted(home.glob(f"toolchains/{name}*"))
    )
    return tuple(installed)[:1]


def index() -> Index:
    variables = {name: value for name, value in os.environ.items() if name.startswith("CARGO_REGISTRIES_")}
    tokens = {name: value for name, value in variables.items() if name.endswith("_TOKEN")}
    return Index({name: value for name, value in variables.items() if name not in tokens}, tokens)
