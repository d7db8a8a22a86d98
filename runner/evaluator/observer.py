"""Runs checks on trees, side by side in fresh sandboxes, and never the same thing twice."""

import os
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from queue import SimpleQueue

from runner.environment.environment import Environment
from runner.evaluator import cache
from runner.evaluator.harness.writes import watch_harness
from runner.evaluator.observation import Observation
from runner.evaluator.tools.observe import observe
from runner.task.contract import Check
from runner.workspace.checkout import Checkout, checkout
from runner.workspace.store import Store
from runner.workspace.tree import Tree
from sandboxes.protocol import Sandbox, SandboxError

_SHARING = {"lint": 1, "types": 2, "build": 3}
"""These share a sandbox, in this order. The first two run none of the candidate's code, so nothing can
alter what follows. A check that runs the candidate's tests always has a sandbox to itself."""


@dataclass(frozen=True)
class Question:
    environment: Environment
    tree: Tree
    check: Check
    only: tuple[str, ...] | None = None
    repeat: int = 0
    """Tells a rerun from the run that it repeats."""
    lasting: bool = False
    """Whether the answer is kept on disk."""

    def hurried(self, usual: Observation) -> "Question":
        """With little more time than a `usual` run took, so that a hang costs little."""
        timeout = min(self.check.timeout, 4 * usual.seconds + 10)
        return replace(self, check=self.check.model_copy(update={"timeout": timeout}))

    @cached_property
    def key(self) -> str:
        check = self.check
        what = (check.command, check.folder, check.report, check.timeout, check.kind in _SHARING)
        return cache.cache_key(self.environment.key, self.tree.id, what, self.only, self.repeat)

    @property
    def lane(self) -> Hashable:
        """Questions that are asked together, and agree in this, share a sandbox."""
        place = self.environment.key, self.tree.id
        if self.check.kind in _SHARING:
            return place
        return (place, self.check.name) if self.lasting and self.only else self.key


Lane = list[tuple[Question, "Future[Observation]"]]
"""What one sandbox does, in order."""


class Observer:
    def __init__(self, store: Store, base: str) -> None:
        self._store, self._base = store, base
        self._answers: dict[str, Future[Observation]] = {}
        self._spares: list[tuple[Environment, SimpleQueue[Lane]]] = []
        self._sandboxes: set[Sandbox] = set()
        self._threads: list[threading.Thread] = []
        self._slots = threading.Semaphore(max(2, min(os.cpu_count() or 2, 8)))
        self._closed = threading.Event()
        self._lock = threading.RLock()

    def ask(self, questions: Sequence[Question]) -> list["Future[Observation]"]:
        """Returns at once."""
        lanes: dict[Hashable, Lane] = {}
        with self._lock:
            for question in questions:
                known = self._answers.get(question.key)
                if known and not (known.done() and known.exception()):
                    continue
                answer = self._answers[question.key] = Future()
                if question.lasting and (kept := cache.load(question.key)):
                    answer.set_result(kept)
                    continue
                lanes.setdefault(question.lane, []).append((question, answer))
            for lane in lanes.values():
                self._dispatch(sorted(lane, key=lambda job: _SHARING.get(job[0].check.kind, 0)))
            return [self._answers[question.key] for question in questions]

    def see(self, questions: Sequence[Question]) -> list[Observation]:
        return [answer.result() for answer in self.ask(questions)]

    def start_ahead(self, environment: Environment, tree: Tree, checks: Sequence[Check]) -> None:
        """Start the sandboxes that the next candidate will need first."""
        lanes = {"shared" if check.kind in _SHARING else check.name for check in checks}
        with self._lock:
            for _ in range(min(len(lanes), 2) - len(self._spares)):
                inbox: SimpleQueue[Lane] = SimpleQueue()
                self._spares.append((environment, inbox))
                self._spawn(partial(self._stand_by, environment, tree, inbox))

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            while self._spares:
                self._spares.pop()[1].put([])
            running = list(self._sandboxes)
        for sandbox in running:
            sandbox.kill()
        for thread in self._threads:
            thread.join()

    def _dispatch(self, lane: Lane) -> None:
        question = lane[0][0]
        spare = next((it for it in self._spares if it[0].key == question.environment.key), None)
        if spare and not question.lasting:
            self._spares.remove(spare)
            spare[1].put(lane)
        else:
            self._spawn(partial(self._work, lane))

    def _spawn(self, work: Callable[[], None]) -> None:
        thread = threading.Thread(target=work, name="evaluator", daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def _stand_by(self, environment: Environment, tree: Tree, inbox: "SimpleQueue[Lane]") -> None:
        lane = None
        try:
            with self._sandbox(environment, tree) as (files, sandbox):
                if lane := inbox.get():
                    files.switch(lane[0][0].tree)
                    with self._slots:
                        self._answer(lane, files, sandbox)
        except Exception:  # It may have died while it waited. A new one either works or says why not.
            self._work(inbox.get() if lane is None else lane)

    def _work(self, lane: Lane) -> None:
        if not (lane := [job for job in lane if not job[1].done()]):
            return
        first = lane[0][0]
        try:
            # The answers, the lock and the slot are all given up before the sandbox is taken down.
            with (
                ExitStack() as teardown,
                cache.locked(first.key, self._closed) if first.lasting else nullcontext(),
            ):
                for question, answer in lane:
                    if question.lasting and (kept := cache.load(question.key)):
                        answer.set_result(kept)
                if lane := [job for job in lane if not job[1].done()]:
                    with self._slots:
                        started = teardown.enter_context(self._sandbox(first.environment, first.tree))
                        self._answer(lane, *started)
        except Exception as error:
            for _, answer in lane:
                if not answer.done():
                    answer.set_exception(error)

    def _answer(self, lane: Lane, files: Checkout, sandbox: Sandbox) -> None:
        rewritten = watch_harness(files.path, lane[0][0].tree)
        prepared = lane[0][0].environment.prepare(sandbox)
        for question, answer in lane:
            if prepared and not prepared.ok:
                seen = Observation(
                    status=prepared.status,
                    seconds=prepared.seconds,
                    output=prepared.text,
                    unavailable="the project does not install or compile (prepare failed)",
                )
            else:
                seen = observe(sandbox, question.check, question.tree, only=question.only)
                seen = seen.model_copy(update={"rewritten": rewritten()})
            if question.lasting:
                cache.save(question.key, seen)
            answer.set_result(seen)

    @contextmanager
    def _sandbox(self, environment: Environment, tree: Tree) -> Iterator[tuple[Checkout, Sandbox]]:
        self._refuse_if_closed()
        with (
            checkout(self._store, self._base, tree, environment.owner) as files,
            environment.start(files) as sandbox,
        ):
            with self._lock:
                self._refuse_if_closed()
                self._sandboxes.add(sandbox)
            try:
                yield files, sandbox
            finally:
                with self._lock:
                    self._sandboxes.discard(sandbox)

    def _refuse_if_closed(self) -> None:
        if self._closed.is_set():
            raise SandboxError("The evaluation was stopped.")
