"""Set-up: install a plan's dependencies once, with network, and keep the result."""

import os
import posixpath
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from runner.environment.access import Access, access, public
from runner.environment.cache import cached_folder, digest
from runner.environment.environment import Environment
from runner.environment.own_system import OwnSystem
from runner.environment.plan import Plan
from runner.environment.prepare import record
from runner.environment.steps import Step, named_files, setup_steps, steps
from runner.environment.table import TOOLCHAINS
from runner.environment.toolchain import HOST_PROGRAMS, Package
from runner.errors import InputError, RunError
from runner.settings import Settings
from runner.workspace.checkout import checkout
from runner.workspace.store import Store
from runner.workspace.tree import Tree
from sandboxes.protocol import (
    WORKSPACE,
    Engine,
    Mount,
    Output,
    Resources,
    Sandbox,
    Service,
    Spec,
    System,
)

Tell = Callable[[str], None]
TIMEOUT = 3600
NOTE = "runner: "
"""A line of set-up's output that starts with this is passed on to the user."""
_STARTED = "/tmp/started"
_MAX_GRANTED_FILE = 64 * 2**20


def set_up(
    plan: Plan, store: Store, base: str, tree: Tree, settings: Settings, engine: Engine, tell: Tell
) -> Environment:
    granted_files = _granted_files(store.repo.root, settings)
    if plan.own_system and plan.own_system.ignored:
        tell(f"Not used from the devcontainer: {', '.join(plan.own_system.ignored)}.")
    spec = _spec(plan, engine.system(system(plan, store, tree), tell), settings)
    indexes = [TOOLCHAINS[language].index() for language in plan.languages]
    links: list[Step] = []
    if todo := setup_steps(plan):
        scripts = {path: data for package in plan.packages for path, data in package.scripts.items()}
        grants = sorted(grant for grant in settings.grants if grant.startswith(("index-", "setup-secret:")))
        inputs = (plan.dependencies, named_files(plan, tree), public(indexes), grants)
        key = digest(spec.root, spec.env, spec.path, todo, scripts, inputs)
        if not (root := engine.cached(key)):
            online = access(indexes, settings)
            with checkout(store, base, tree, engine.owner) as files:
                mounts, env = (*files.mounts, *spec.mounts), {**online.env, **spec.env}

                def build(sandbox: Sandbox) -> None:
                    tell("Installing dependencies. Later runs reuse them.")
                    sandbox.write({_STARTED: b"", **online.files, **scripts})
                    _install(sandbox, todo, online, tell)

                root = engine.layer(key, replace(spec, mounts=mounts, env=env, network=True), build, tell)
        spec = replace(spec, root=root)
        links = [step for package in plan.packages for step in steps(package, package.link)]

    services = tuple(Service(name, **table.model_dump()) for name, table in settings.services.items())
    prepare = [(package.folder, package.prepare, package.offline_env) for package in plan.packages]
    environment = Environment(
        key=digest(replace(spec, mounts=()), services, links, prepare, plan.prepare, granted_files),
        plan=plan,
        base=base,
        tree=tree,
        engine=engine,
        spec=spec,
        indexes=indexes,
        links=links,
        granted_files=granted_files,
        set_up=lambda plan, tree: set_up(plan, store, base, tree, settings, engine, tell),
    )

    @contextmanager
    def on_base() -> Iterator[Sandbox]:
        with checkout(store, base, tree, engine.owner) as files, environment.start(files) as sandbox:
            yield sandbox

    recordings = {
        number: record(package, digest(spec.root, spec.env), base, tree, on_base)
        for number, package in enumerate(plan.packages)
        if package.built_from and package.prepare and plan.prepare is None
    }
    return replace(environment, spec=replace(spec, services=services), recordings=recordings)


def system(plan: Plan, store: Store, tree: Tree) -> System:
    if plan.own_system:
        return plan.own_system.system(store, tree)
    # The kernel needs Python, whatever the repo is written in.
    systems = [
        TOOLCHAINS[language].system(tree, packages)
        for language, packages in (plan.by_language or {"python": ()}).items()
    ]
    return replace(
        next((each for each in systems if each.base), systems[0]),
        debian=max((each.debian for each in systems), key=lambda name: name != System.debian),
        recipes=tuple(recipe for each in systems for recipe in each.recipes),
        prefixes=tuple(dict.fromkeys(prefix for each in systems for prefix in each.prefixes)),
    )


def _spec(plan: Plan, root: str, settings: Settings) -> Spec:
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
    return Resources(int(settings.memory), settings.cpus, settings.processes)


def _copies(programs: Sequence[Path]) -> Path:
    """An engine may not be able to mount the folders that they are in, and should show nothing else."""
    key = digest([(program.name, program.stat().st_size, program.stat().st_mtime) for program in programs])
    with cached_folder("programs", key) as (folder, draft):
        for program in programs if draft else ():
            Path(shutil.copy(program, str(draft))).chmod(0o755)
    return folder


def _granted_files(root: Path, settings: Settings) -> dict[str, bytes]:
    files = {}
    for name in map(posixpath.normpath, settings.granted("file")):
        if os.path.isabs(name) or name.split("/")[0] in ("..", ".git"):  # noqa: PTH117
            raise InputError(f"The grant file:{name} must name a file in the repo, from its root.")
        if not (root / name).is_file():
            raise InputError(f"The grant file:{name} names no file in {root}.")
        if (root / name).stat().st_size > _MAX_GRANTED_FILE:
            raise InputError(f"The granted file {name} is larger than the limit of 64 MiB.")
        files[f"{WORKSPACE}/{name}"] = (root / name).read_bytes()
    return files


def _install(sandbox: Sandbox, todo: Sequence[Step], online: Access, tell: Tell) -> None:
    for step in todo:
        output = sandbox.run(step.shell, timeout=TIMEOUT, keep=200_000)
        output = replace(output, text=online.redact(output.text))
        if not output.ok:
            raise RunError(_failure(step, output, online))
        for line in output.text.splitlines():
            if line.startswith(NOTE):
                tell(line.removeprefix(NOTE))
    if path := _holds_a_secret(sandbox, online.secrets):
        raise RunError(
            f"Set-up wrote a granted secret to {online.redact(path)}, so nothing was kept. "
            "Have it read the secret from its variable, or write it under /tmp or $HOME."
        )


def _holds_a_secret(sandbox: Sandbox, secrets: Sequence[str]) -> str:
    """A file that is newer than the sandbox and would be kept. Short words would be found anywhere."""
    lines = [line for secret in secrets for line in secret.splitlines() if len(line) >= 6]
    if not lines:
        return ""
    sandbox.write({"/tmp/secrets": "\n".join(lines).encode()})
    dropped = " -o ".join(f"-path {folder}" for folder in ("/tmp", "/proc", "/sys", "/dev", WORKSPACE))
    new_files = f"find / \\( {dropped} \\) -prune -o -type f -cnewer {_STARTED}"
    search = f"{new_files} -exec grep -lFf /tmp/secrets {{}} + 2>/dev/null"
    return sandbox.run(search, timeout=TIMEOUT).text.partition("\n")[0]


def _failure(step: Step, output: Output, online: Access) -> str:
    how = f"took over {TIMEOUT} seconds" if output.timed_out else f"exited with {output.status}"
    where = "" if step.folder == "." else f" in {step.folder}"
    log = "\n".join(f"  {line[:500]}" for line in output.text.strip().splitlines()[-25:])
    grant = "\nThis machine has index credentials, which set-up gets only with the grant index-credentials."
    return (
        f"Set-up failed: `{online.redact(step.command)}`{where} {how}.\n{log}\n"
        "Say in runner.toml how to install this repo's dependencies, or name an image that has them:\n"
        '  setup = ["COMMAND", ...]\n  image = "NAME"' + (grant if online.withheld else "")
    )
