"""Prepare: what makes one tree runnable in one sandbox. It is offline, and on every run's hot path."""

import json
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from runner.environment.cache import cached_folder, digest
from runner.environment.folders import below
from runner.environment.plan import Plan
from runner.environment.steps import Step, steps
from runner.environment.toolchain import Package
from runner.workspace.tree import Tree
from sandboxes.protocol import DEPENDENCIES, WORKSPACE, Output, Sandbox

TIMEOUT = 1800
_MAX_RECORDING = 64 * 2**20
_STAMP, _NAMES, _ARCHIVE = "/tmp/before-prepare", "/tmp/prepared.names", "/tmp/prepared.tar"
_PACK = (
    f"find {DEPENDENCIES} {WORKSPACE} -cnewer {_STAMP} ! -type d ! -name '*.pyc' -print0 > {_NAMES}"
    f" && tar --null --files-from {_NAMES} -cPf {_ARCHIVE} || rm -f {_ARCHIVE}"
)


@dataclass(frozen=True)
class Recording:
    """What a package's prepare wrote on the base."""

    built_from: str
    folder: Path

    @property
    def archive(self) -> Path:
        return self.folder / "files.tar"

    @property
    def overwritten(self) -> Path:
        """The base's version of each workspace file in the archive."""
        return self.folder / "overwritten.json"

    def serves(self, built_from: object, tree: Tree) -> bool:
        if not self.archive.exists() or digest(built_from) != self.built_from:
            return False
        versions: dict[str, str | None] = json.loads(self.overwritten.read_bytes())
        return versions == _versions(tree, versions)

    @property
    def failure(self) -> Path:
        return self.folder / "failure.log"


def record(
    package: Package, key: str, base: str, tree: Tree, start: Callable[[], AbstractContextManager[Sandbox]]
) -> Recording:
    """Only the base is ever recorded, so nothing that a candidate's code did reaches another sandbox."""
    assert package.built_from
    built_from = digest(package.built_from(tree, base))
    name = digest(key, package.folder, package.prepare, built_from)
    with cached_folder("prepared", name) as (folder, draft):
        if draft:
            with start() as sandbox:
                _fill(Recording(built_from, draft), sandbox, steps(package, package.prepare), tree)
    return Recording(built_from, folder)


def _fill(recording: Recording, sandbox: Sandbox, todo: Sequence[Step], tree: Tree) -> None:
    if not (output := run_steps(sandbox, [Step(f"touch {_STAMP}"), *todo])).ok:
        recording.failure.write_text(output.text)
        return
    sandbox.run(_PACK, timeout=TIMEOUT)
    archive, names = (sandbox.read(path, limit=_MAX_RECORDING) for path in (_ARCHIVE, _NAMES))
    if archive and names:
        paths = below(WORKSPACE, names.decode(errors="replace").split("\0"))
        recording.overwritten.write_text(json.dumps(_versions(tree, paths)))
        recording.archive.write_bytes(archive)


def _versions(tree: Tree, paths: Iterable[str]) -> dict[str, str | None]:
    return {path: tree.files[path].blob if path in tree else None for path in paths}


def preparation(
    plan: Plan, recordings: Mapping[int, Recording], base: str, tree: Tree
) -> tuple[list[Step], dict[str, bytes]]:
    """The steps for a tree, and the files that they need. `recordings` go by a package's position."""
    if plan.prepare is not None:
        return [Step(line) for line in plan.prepare], {}
    todo: list[Step] = []
    files = {}
    for number, package in enumerate(plan.packages):
        recording = recordings.get(number)
        if not recording or not package.built_from:
            todo += steps(package, package.prepare)
        elif package.runs_unprepared and recording.failure.exists():
            continue
        elif recording.serves(package.built_from(tree, base), tree):
            files[archive := f"/tmp/prepared-{number}.tar"] = recording.archive.read_bytes()
            todo.append(Step(f"tar -xPmf {archive} && rm {archive}"))
        else:
            todo += steps(package, package.prepare)
    return todo, files


def without_bytecode(tree: Tree) -> list[Step]:
    """Python would run a committed cache file in place of the source beside it."""
    caches = sorted({path.rpartition("/")[0] for path in tree.files if "/__pycache__/" in f"/{path}"})
    return [Step(f"rm -rf -- {shlex.join(caches)}")] if caches else []


def run_steps(sandbox: Sandbox, todo: Sequence[Step]) -> Output:
    """In one shell, until the first that fails."""
    script = " && ".join(f"( {step.shell} )" for step in todo)
    return sandbox.run(script, timeout=TIMEOUT)
