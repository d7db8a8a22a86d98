"""A repo's dependencies, installed: it starts sandboxes and prepares a tree in them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from runner.environment.access import access
from runner.environment.layer import Watch
from runner.environment.plan import Plan
from runner.environment.prepare import Recording, preparation, run_steps, without_bytecode
from runner.environment.steps import Step, named_files
from runner.environment.toolchain import Index
from runner.errors import InputError
from runner.workspace.checkout import Checkout, Owner
from runner.workspace.tree import Tree
from sandboxes.protocol import Engine, Output, Sandbox, Spec

_LISTS = (".txt", ".in", ".lock")


@dataclass(frozen=True)
class Environment:
    key: str
    """Changes with anything that could change a check's result."""
    plan: Plan
    base: str
    tree: Tree
    engine: Engine
    spec: Spec
    indexes: Sequence[Index]
    links: Sequence[Step]
    granted_files: Mapping[str, bytes]
    set_up: Callable[[Plan, Tree, Watch], "Environment"]
    recordings: Mapping[int, Recording] = field(default_factory=dict)
    _checkouts: dict[int, Checkout] = field(default_factory=dict, init=False)

    @property
    def owner(self) -> Owner:
        return self.engine.owner

    @contextmanager
    def start(
        self, files: Checkout, *, network: bool = False, env: Mapping[str, str] | None = None
    ) -> Iterator[Sandbox]:
        """No code of the repo has run when this returns, so `files` may still be switched."""
        online = access(self.indexes) if network else None
        offline = {name: value for each in self.plan.packages for name, value in each.offline_env.items()}
        spec = replace(
            self.spec,
            mounts=(*files.mounts, *self.spec.mounts),
            env={**(online.env if online else offline), **self.spec.env, **(env or {})},
            network=network,
        )
        with self.engine.start(spec) as sandbox:
            if online:
                sandbox.write(online.files)
            self._checkouts[id(sandbox)] = files
            try:
                yield sandbox
            finally:
                del self._checkouts[id(sandbox)]

    def prepare(self, sandbox: Sandbox) -> Output | None:
        """Make the sandbox's files runnable. None when no command was needed."""
        files = self._checkouts[id(sandbox)]
        tree = files.store.tree(files.snapshot())
        todo, needed = preparation(self.plan, self.recordings, self.base, tree)
        if written := {**self.granted_files, **needed}:
            sandbox.write(written)
        todo = [*without_bytecode(tree), *self.links, *todo]
        return run_steps(sandbox, todo) if todo else None

    def adding(self, package: str, watch: Watch = lambda _: None) -> "Environment":
        """With one more dependency. `InputError` if that is not a package's name."""
        if self.plan.setup == ():
            raise InputError("This repo's `setup` is empty, so nothing can be installed.")
        plan = self.plan.again(self.tree, package)
        if (language := plan.needs.packages[-1].partition(":")[0]) not in plan.languages:
            raise InputError(f"This repo has no {language} package to add {package!r} to.")
        return self.set_up(plan, self.tree, watch)

    def of(self, tree: Tree) -> "Environment":
        """With the dependencies that another tree declares."""
        return self.set_up(self.plan.again(tree), tree, lambda _: None)

    def changed_dependencies(self, tree: Tree) -> tuple[str, ...]:
        """The files in which a tree declares other dependencies than these."""
        if tree.id == self.tree.id:
            return ()
        old, new = self.plan.dependencies, self.plan.again(tree).dependencies
        differing = {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}
        differing |= {
            path for path in named_files(self.plan, self.tree) if path.endswith(_LISTS)
        } - old.keys()
        return tuple(sorted(path for path in differing if tree.files.get(path) != self.tree.files.get(path)))
