"""Set-up: from a plan to an environment, through the caches."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from runner.environment.cache import digest
from runner.environment.environment import Environment as Environment
from runner.environment.layer import Watch, dependency_layer
from runner.environment.plan import Plan
from runner.environment.prepare import record
from runner.environment.spec import sandbox_spec, system
from runner.environment.steps import setup_steps, steps
from runner.environment.table import TOOLCHAINS
from runner.errors import InputError
from runner.settings import Settings
from runner.workspace.checkout import checkout
from runner.workspace.store import Store
from runner.workspace.tree import Tree
from sandboxes.protocol import WORKSPACE, Engine, Sandbox, Service, Tell

_MAX_GRANTED_FILE = 64 * 2**20


def set_up(
    plan: Plan,
    store: Store,
    base: str,
    tree: Tree,
    settings: Settings,
    engine: Engine,
    tell: Tell,
    watch: Watch = lambda _: None,
) -> Environment:
    """`tree` is all that it sees of the repo, with history up to the commit `base`."""
    granted_files = _granted_files(store.repo.root, settings)
    if plan.own_system and plan.own_system.ignored:
        tell(f"Not used from the devcontainer: {', '.join(plan.own_system.ignored)}.")
    once = cache(tell)  # Each image and the layer would announce the host's network.
    spec = sandbox_spec(plan, engine.system(system(plan, store, tree), once), settings)
    indexes = [TOOLCHAINS[language].index() for language in plan.languages]
    files = partial(checkout, store, base, tree, engine.owner)
    links = []
    if setup_steps(plan):
        spec = replace(spec, root=dependency_layer(plan, tree, spec, indexes, engine, files, once, watch))
        links = [step for package in plan.packages for step in steps(package, package.link)]

    services = tuple(Service(name, **table.model_dump()) for name, table in settings.services.items())
    prepare = [(package.folder, package.prepare, package.offline_env) for package in plan.packages]
    tags = store.tags(base)  # A project may take its version from them.
    environment = Environment(
        key=digest(replace(spec, mounts=()), services, links, prepare, plan.prepare, granted_files, tags),
        plan=plan,
        base=base,
        tree=tree,
        engine=engine,
        spec=spec,
        indexes=indexes,
        links=links,
        granted_files=granted_files,
        set_up=lambda plan, tree, watch: set_up(plan, store, base, tree, settings, engine, tell, watch),
    )

    @contextmanager
    def on_base() -> Iterator[Sandbox]:
        with files() as made, environment.start(made) as sandbox:
            watch(sandbox)
            yield sandbox

    recordings = {
        number: record(package, digest(spec.root, spec.env, tags), base, tree, on_base)
        for number, package in enumerate(plan.packages)
        if package.built_from and package.prepare and plan.prepare is None
    }
    for number, recording in recordings.items():
        if plan.packages[number].runs_unprepared and recording.failure.exists():
            origin, log = plan.packages[number].origin, recording.failure
            tell(f"{origin} cannot be installed on the base, so its source is used in place. See {log}.")
    return replace(environment, spec=replace(spec, services=services), recordings=recordings)


def _granted_files(root: Path, settings: Settings) -> dict[str, bytes]:
    files = {}
    for name in (os.path.relpath(root / given, root) for given in settings.granted("file")):
        # The repo may have committed a link by that name, which leads anywhere on the host.
        if os.path.relpath(os.path.realpath(root / name), root).split("/")[0] in ("..", ".git"):
            raise InputError(f"The grant file:{name} must name a file in the repo, and no link out of it.")
        if not (root / name).is_file():
            raise InputError(f"The grant file:{name} names no file in {root}.")
        if (root / name).stat().st_size > _MAX_GRANTED_FILE:
            raise InputError(f"The granted file {name} is larger than the limit of 64 MiB.")
        files[f"{WORKSPACE}/{name}"] = (root / name).read_bytes()
    return files
