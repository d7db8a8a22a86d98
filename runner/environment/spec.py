"""What every sandbox of an environment starts from: its programs, variables and limits."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from runner.environment.cache import cached_folder, digest
from runner.environment.own_system import OwnSystem
from runner.environment.plan import Plan
from runner.environment.table import TOOLCHAINS
from runner.environment.toolchain import HOST_PROGRAMS, Package
from runner.settings import Settings
from runner.workspace.store import Store
from runner.workspace.tree import Tree
from sandboxes.protocol import Mount, Resources, Spec, System


def system(plan: Plan, store: Store, tree: Tree) -> System:
    if plan.own_system:
        return plan.own_system.system(store, tree)
    # The kernel needs Python, whatever the repo is written in.
    languages = dict(plan.by_language) or {"python": ()}
    if "python" in languages:  # Its image has Make and the compilers.
        languages.pop("make", None)
    systems = [TOOLCHAINS[language].system(tree, packages) for language, packages in languages.items()]
    return replace(
        next((each for each in systems if each.base), systems[0]),
        debian=max((each.debian for each in systems), key=lambda name: name != System.debian),
        recipes=tuple(recipe for each in systems for recipe in each.recipes),
        prefixes=tuple(dict.fromkeys(prefix for each in systems for prefix in each.prefixes)),
    )


def sandbox_spec(plan: Plan, root: str, settings: Settings) -> Spec:
    sources: list[Package | OwnSystem] = [*plan.packages, *([plan.own_system] if plan.own_system else [])]
    env = {name: value for source in reversed(sources) for name, value in source.env.items()}
    programs = sorted({program for package in plan.packages for program in package.programs})
    path = [*(folder for source in sources for folder in source.path), *([HOST_PROGRAMS] if programs else [])]
    return Spec(
        root,
        mounts=(Mount(_copies(programs), HOST_PROGRAMS),) if programs else (),
        # A cache file is trusted by its source's size and second, so it could hide a quick edit.
        env={"PYTHONDONTWRITEBYTECODE": "1"} | env | settings.env,
        path=tuple(dict.fromkeys(path)),
        resources=resources(settings),
    )


def resources(settings: Settings) -> Resources:
    return Resources(int(settings.memory), settings.cpus, settings.processes, int(settings.disk))


def _copies(programs: Sequence[Path]) -> Path:
    """An engine may not be able to mount the folders that they are in, and should show nothing else."""
    key = digest([(program.name, program.stat().st_size, program.stat().st_mtime) for program in programs])
    with cached_folder("programs", key) as (folder, draft):
        for program in programs if draft else ():
            Path(shutil.copy(program, str(draft))).chmod(0o755)
    return folder
