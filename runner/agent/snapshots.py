"""The files after each turn. They are read in the background, while the model answers."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from runner.agent.limits import Halt
from runner.record.events import Event, Snapshot
from runner.record.log import Record
from runner.workspace.checkout import Checkout
from runner.workspace.folders import TooLarge
from runner.workspace.git import GitError
from runner.workspace.tree import Tree


class Snapshots:
    def __init__(self, files: Checkout, record: Record, start: str) -> None:
        self._files, self._record = files, record
        self._trees = [(0, start), *((event.turn, event.tree) for event in record.all(Snapshot))]
        self._worker = ThreadPoolExecutor(1, "snapshot")
        self._pending: Future[None] | None = None

    def close(self) -> None:
        self._worker.shutdown()

    @property
    def changed_in(self) -> int:
        """The last turn that changed the files."""
        self.wait()
        return self._trees[-1][0]

    def after(self, turn: int) -> Tree:
        self.wait()
        return self._files.store.tree(next(tree for at, tree in reversed(self._trees) if at <= turn))

    def take(self, turn: int, then: Sequence[Event] = ()) -> None:
        """Begin one. `then` is recorded after it, so that the record never runs ahead of the files."""

        def work() -> None:
            try:
                self._keep(turn, self._scan())
            finally:
                for event in then:
                    self._record.add(event)

        self.wait()
        self._pending = self._worker.submit(work)

    def wait(self) -> None:
        if pending := self._pending:
            pending.exception()
            self._pending = None
            pending.result()

    def peek(self) -> Tree:
        """The files in the middle of a turn. Nothing is recorded."""
        self.wait()
        return self._files.store.tree(self._worker.submit(self._scan).result())

    def _scan(self) -> str:
        try:
            return self._files.snapshot()
        except (TooLarge, GitError, OSError) as error:
            cause = f"The files cannot be saved. {str(error).rstrip('.')}."
            raise Halt("error", f"{cause} The work is kept as it was before that.") from None

    def _keep(self, turn: int, tree: str) -> None:
        if tree != (before := self._trees[-1][1]):
            paths = self._files.store.touched(before, tree)
            self._record.add(Snapshot(turn=turn, tree=tree, paths=paths))
            self._trees.append((turn, tree))
