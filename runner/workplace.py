"""The agent's sandbox on the run's worktree."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Self

from runner.environment.layer import Watch
from runner.environment.setup import Environment
from runner.job import Job
from runner.record.events import LeftOut
from runner.record.log import Record
from runner.workspace.checkout import checkout


class Workplace:
    def __init__(
        self, job: Job, environment: Environment, tree: str, secrets: Mapping[str, str], record: Record
    ) -> None:
        self.environment = environment
        self._job, self._tree, self._secrets, self._record = job, tree, secrets, record
        self._running = ExitStack()

    def __enter__(self) -> Self:
        store, base = self._job.store, self._job.contract.base
        with ExitStack() as stack:
            worktree = checkout(store, base, store.tree(self._tree), self.environment.owner, self._record.id)
            self.files = stack.enter_context(worktree)
            stack.enter_context(self._running)
            self.restart(self.environment)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            if paths := self.files.left_out():
                self._record.add(LeftOut(paths=tuple(paths[:200])))

    def restart(self, environment: Environment, watch: Watch = lambda _: None) -> None:
        """A new sandbox on the same files."""
        self._running.close()
        self.environment = environment
        network = "network" in self._job.settings.grants
        self.sandbox = self._running.enter_context(
            environment.start(self.files, network=network, env=self._secrets)
        )
        watch(self.sandbox)
        prepared = environment.prepare(self.sandbox)
        if prepared and not prepared.ok:  # Mending that may be the task.
            self._record.tell(
                f"Preparing the files failed before the agent touched them:\n{prepared.text[-1000:]}"
            )
        self.files.settle()
