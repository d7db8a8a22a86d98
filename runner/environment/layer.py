"""The layer that holds a plan's dependencies: installed once, with network, and kept."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from runner.environment.access import Access, access, public
from runner.environment.cache import cached_folder, digest
from runner.environment.plan import Plan
from runner.environment.steps import Step, named_files, setup_steps
from runner.environment.toolchain import Index
from runner.errors import RunError
from runner.workspace.checkout import Checkout
from runner.workspace.tree import Tree
from sandboxes.protocol import DEPENDENCIES, WORKSPACE, Engine, Output, Sandbox, Spec, Tell

Watch = Callable[[Sandbox], None]
"""Is given each sandbox before it is put to work, so that its caller can end it."""
TIMEOUT = 3600
_NOTE = "runner: "
"""A line of set-up's output that starts with this is passed on to the user, in every run."""
_NOTES = f"{DEPENDENCIES}/set-up-notes"
_STARTED = "/tmp/started"
_CLEAN = "no secret"
_DROPPED = ("/tmp", "/proc", "/sys", "/dev", WORKSPACE)


def dependency_layer(
    plan: Plan,
    tree: Tree,
    spec: Spec,
    indexes: Sequence[Index],
    engine: Engine,
    files: Callable[[], AbstractContextManager[Checkout]],
    tell: Tell,
    watch: Watch,
) -> str:
    """The root that set-up leaves. `files` checks out `tree`, which only a first run pays for."""
    todo = setup_steps(plan)
    scripts = {path: data for package in plan.packages for path, data in package.scripts.items()}
    grants = sorted(grant for grant in plan.settings.grants if grant.startswith(("index-", "setup-secret:")))
    inputs = (plan.dependencies, named_files(plan, tree), public(indexes), grants)
    key = digest(spec.root, spec.env, spec.path, todo, scripts, inputs)
    if not (root := engine.cached(key)):
        online = access(indexes, plan.settings)

        def build(sandbox: Sandbox) -> None:
            watch(sandbox)
            tell("Installing dependencies. Later runs reuse them.")
            sandbox.write({_STARTED: b"", **online.files, **scripts})
            sandbox.write({_NOTES: "\n".join(_install(sandbox, todo, online)).encode()})

        with files() as base:
            mounts, env = (*base.mounts, *spec.mounts), {**online.env, **spec.env}
            root = engine.layer(key, replace(spec, mounts=mounts, env=env, network=True), build, tell)
    for note in _notes(engine, root):
        tell(note)
    return root


def _notes(engine: Engine, root: str) -> list[str]:
    """They are kept in the layer, which can outlive RUNNER_HOME, and copied out once."""
    with cached_folder("set-up-notes", digest(root)) as (folder, draft):
        if draft:
            with engine.start(Spec(root)) as sandbox:
                (draft / "notes").write_bytes(sandbox.read(_NOTES, limit=2**20) or b"")
    return (folder / "notes").read_text(errors="replace").splitlines()


def _install(sandbox: Sandbox, todo: Sequence[Step], online: Access) -> list[str]:
    notes = []
    for step in todo:
        output = sandbox.run(step.shell, timeout=TIMEOUT, keep=200_000)
        output = replace(output, text=online.redact(output.text))
        if not output.ok:
            raise RunError(_failure(step, output, online))
        notes += [line.removeprefix(_NOTE) for line in output.text.splitlines() if line.startswith(_NOTE)]
    _refuse_leaks(sandbox, online)
    return list(dict.fromkeys(notes))


def _refuse_leaks(sandbox: Sandbox, online: Access) -> None:
    # Short words would be found anywhere.
    lines = [os.fsencode(line) for secret in online.secrets for line in secret.splitlines() if len(line) >= 6]
    if not lines:
        return
    source = Path(__file__).with_name("leaks.py").read_text("utf-8")
    search = f"{source}\nprint(first_leak({lines!r}, {_STARTED!r}, {_DROPPED!r}) or {_CLEAN!r})"
    output = sandbox.python(search, timeout=TIMEOUT)
    last = online.redact(output.text).rstrip().rpartition("\n")[2]
    if not output.ok:
        raise RunError(f"Set-up's files could not be searched for secrets, so nothing was kept. {last}")
    if last != _CLEAN:
        raise RunError(
            f"Set-up wrote a granted secret to {last}, so nothing was kept. "
            "Have it read the secret from its variable, or write it under /tmp or $HOME."
        )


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
