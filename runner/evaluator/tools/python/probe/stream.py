"""The results of one test run, written as they happen. Each line is sealed with the one before it."""

import os
import sys
from _thread import _count as running_threads
from hashlib import sha256
from json import JSONEncoder, loads
from os import getpid
from signal import Signals

from .boot import FOLDER, VARIABLE, append
from .supervisor import Supervisor

MAX_RESTARTS = 50
_SHORTEST_LIMIT = 5
_BETWEEN_TESTS = 4
"""How many times a test's limit the work before and between tests may take."""
_FULL_DETAILS = 2000
_ENCODE = JSONEncoder(ensure_ascii=False).encode


def seal(previous: str, payload: bytes) -> str:
    return sha256(previous.encode() + payload).hexdigest()[:16]


class Stream:
    active = False

    def __init__(self) -> None:
        with open(FOLDER + "/orders.json", "rb") as file:
            orders = loads(file.read().decode())
        self.limit: float = orders["limit"]
        self.only: set[str] | None = None if orders["only"] is None else set(orders["only"])
        self.done: set[str] = set()
        """The tests and files that had their turn before a restart."""
        self._name = os.urandom(4).hex()
        self._supervisor = Supervisor(f"{FOLDER}/stack-{self._name}", orders["patience"])
        self.allow = self._supervisor.allow
        self._hidden = os.environ.pop(VARIABLE, None)
        self._failures = 0
        self.running = ""
        self._pid, self._seal = getpid(), FOLDER + self._name
        Stream.active = True

    def write(self, *record: object) -> None:
        if getpid() == self._pid:  # Not from a child that a test forked.
            payload = _ENCODE(record).encode(errors="replace")
            self._seal = seal(self._seal, payload)
            append("results", f"{self._name} {self._seal} ".encode() + payload + b"\n")

    def start(self, test: str, seconds: float = 0) -> None:
        self.running = sys.__dict__["_runner_test"] = test  # `strength` asks which test runs a line.
        self.write("start", test)
        self.allow(max(seconds, self.limit))

    def result(self, test: str, outcome: "str | None", line: "int | None" = None, detail: str = "") -> None:
        """A file that loaded has no outcome."""
        self.running = sys.__dict__["_runner_test"] = ""
        self.allow(self.limit * _BETWEEN_TESTS)
        self._failures += outcome == "failed"
        half = 2000 if self._failures < _FULL_DETAILS else 100
        if len(detail) > 2 * half:
            detail = detail[:half] + "\n[...]\n" + detail[-half:]
        self.write("result", test, outcome, line, detail)

    def end(self) -> None:
        if not self.running:
            self.write("end")
            self.allow(0)
        Stream.active = False
        if self._hidden:
            os.environ[VARIABLE] = self._hidden

    def select(self, tests: "list[str]") -> "set[str]":
        """Record the tests that this run is to cover, and return those that are still to do."""
        if self.only is not None:
            # An id that is not found may hold a random value, so all of its file runs.
            whole = {test.partition("::")[0] for test in self.only.difference(tests)}
            tests = [test for test in tests if test in self.only or test.partition("::")[0] in whole]
        self.write("collected", tests)
        hypothesis = sys.modules.get("hypothesis.core")
        if hypothesis and getattr(hypothesis, "global_force_seed", 0) is None:
            hypothesis.__dict__["global_force_seed"] = 0
        return set(tests) - self.done

    def supervise(self) -> None:
        """Fork, and return in the child. The parent stays to end a child that hangs, and forks again to
        go on after the test that a child died in. It exits as the last child did."""
        if running_threads():  # A fork would lose them.
            return
        sys.stdout.flush()
        sys.stderr.flush()
        hangs = crashes = 0
        while crashes <= MAX_RESTARTS:
            self.allow(self.limit * _BETWEEN_TESTS)
            ended = self._supervisor.fork()
            if not ended:
                self._pid = getpid()
                return
            status, stack = ended
            seconds = self._supervisor.allowed()
            culprit = self._catch_up() if seconds else None
            if culprit is None:
                break
            hang = f"Still running after {seconds:g} s, so it was ended.\n{stack}"
            self.result(culprit, "failed", None, _crash(status) if stack is None else hang)
            self.done.add(culprit)
            hangs, crashes = hangs + (stack is not None), crashes + 1
            if stack is not None and hangs > 1:  # When everything hangs, the check must still end soon.
                self.limit = max(self.limit / 2, min(self.limit, _SHORTEST_LIMIT))
        os._exit(1 if crashes else status if status >= 0 else 128 - status)

    def _catch_up(self) -> "str | None":
        """Read what the child wrote, and return the test or file that it never finished."""
        try:
            with open(FOLDER + "/results", "rb") as file:
                lines = [line.split(b" ", 2) for line in file if line.startswith(self._name.encode())]
        except OSError:
            return None
        running = None
        for _, sealed, payload in lines:
            self._seal = sealed.decode()
            if payload.startswith((b'["start"', b'["result"')):
                kind, test, *rest = loads(payload.decode())
                running = test if kind == "start" else None if test == running else running
                if rest and rest[0]:
                    self.done.add(test)
        return running


def _crash(status: int) -> str:
    how = {-number: number.name for number in Signals}.get(status, f"exit status {status}")
    guess = " It may have run out of memory." if how == "SIGKILL" else ""
    return f"The test process ended here, with {how}.{guess}"
