"""Running one command or one piece of Python to its end, or to a limit."""

import marshal
import os
import sys
import time

from sandboxes.kernel.frames import (
    ANSWER,
    BOOT,
    CALL,
    DONE,
    HEADER,
    LARGEST_CALL,
    OUTCOME,
    REQUEST,
    frame,
    portable,
    receive,
    send,
)
from sandboxes.kernel.limits import DISK_FULL, Limits
from sandboxes.kernel.processes import Capture, Processes, alive, find_programs

FROM_HOST, TO_HOST = 0, 1
_LONGEST_ARGUMENT = 100_000
_INTERRUPTS, _GRACE = 3, 0.5
"""How often a worker is interrupted, and its seconds each time to come back with its variables."""
_PATROL, _START = 0.1, 25


class Watch:
    """Waits on behalf of one request, minding its output, its limits and the host."""

    def __init__(self, processes: Processes, limits: Limits, output: Capture, seconds: float) -> None:
        self._processes, self._limits, self._output = processes, limits, output
        self.before = alive()
        self.deadline = time.monotonic() + seconds
        self.timed_out = False
        self.excess = ""
        self._next_patrol = time.monotonic() + _PATROL
        limits.disk.begin()

    def pause(self, readable: "tuple[int, ...]" = (), writable: "tuple[int, ...]" = ()) -> bool:
        """Wait for something to happen. False when the request must stop."""
        now = time.monotonic()
        if now >= self.deadline:
            self.timed_out = not self.excess
            return False
        if now >= self._next_patrol and not self.excess:
            self._next_patrol, self.excess = now + _PATROL, self._limits.exceeded() or ""
            if self.excess:
                return False
        watched = [FROM_HOST, self._output.source, *readable]
        ready = self._processes.wait(min(self.deadline - now, _PATROL), watched, writable)
        if FROM_HOST in ready:  # The host says nothing during a request, so this is its end.
            os._exit(0)
        if self._output.source in ready:
            self._output.drain()
        return True

    def outcome(self, status: int, restarted: bool = False) -> bytes:
        self._limits.disk.begin()
        note = f"\n[Stopped: {self.excess}.]\n" if self.excess else ""
        return OUTCOME.pack(status, self.timed_out, restarted) + self._output.text() + note.encode()


def shell() -> str:
    return [*find_programs(("bash",), "/bin:/usr/bin:/usr/local/bin"), "/bin/sh"][0]


def run(
    processes: Processes, limits: Limits, command: str, env: "dict[str, str]", seconds: float, keep: int
) -> bytes:
    output, nothing = Capture(), os.open(os.devnull, os.O_RDONLY)
    try:
        output.restart(keep)
        script = command.encode("utf-8", "surrogateescape")
        if len(script) > _LONGEST_ARGUMENT:
            path = f"/tmp/command-{os.urandom(8).hex()}"
            with open(path, "xb") as file:
                file.write(script)
            command = f". {path}"
        watch = Watch(processes, limits, output, seconds)
        pid = processes.spawn([shell(), "-c", command], env, [nothing, output.sink, output.sink])
        while processes.status(pid) is None and watch.pause():
            pass
        processes.end_since(watch.before)
        processes.end(pid)
        if watch.excess == DISK_FULL:  # No verdict on the command: something else may have filled it.
            raise OSError(DISK_FULL)
        return watch.outcome(processes.status(pid) or 0)
    finally:
        output.close()
        os.close(nothing)


class Worker:
    """The supervisor's end of one worker, which may say anything or nothing."""

    def __init__(self, processes: Processes, python: str, env: "dict[str, str]", output: Capture) -> None:
        self._processes, self._heard, self._unsent = processes, b"", memoryview(b"")
        requests, self._requests = os.pipe()
        self._replies, self._held = os.pipe()  # Held open, or a closed end would always be readable.
        self.pid = processes.spawn(
            [python, "-u", "-c", BOOT], env, [requests, output.sink, output.sink, self._held]
        )
        os.close(requests)
        os.set_blocking(self._replies, False)
        os.set_blocking(self._requests, False)

    @property
    def status(self) -> "int | None":
        return self._processes.status(self.pid)

    def ask(self, data: bytes, watch: Watch) -> "int | None":
        """Send `data` and relay calls until the worker gives a status. None if it dies or must be stopped."""
        self._unsent = memoryview(data) if data else self._unsent
        while True:
            ended = self.status is not None
            self._say()
            kind, payload = self._hear()
            if kind == DONE:
                return int(payload != b"0")
            if kind == CALL:
                send(TO_HOST, frame(CALL, payload))
                answer, seconds = marshal.loads(receive(FROM_HOST))
                self._unsent = memoryview(frame(ANSWER, answer))
                watch.deadline += seconds
            elif kind or ended:
                return None
            if not watch.pause((self._replies,), (self._requests,) if self._unsent else ()):
                return None

    def close(self) -> None:
        self._processes.end(self.pid)
        for descriptor in (self._requests, self._replies, self._held):
            os.close(descriptor)

    def _say(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._requests, self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = memoryview(b"")

    def _hear(self) -> "tuple[bytes, bytes]":
        try:
            self._heard += os.read(self._replies, 2**20)
        except BlockingIOError:
            return b"", b""
        if len(self._heard) < HEADER.size:
            return b"", b""
        kind, size = HEADER.unpack_from(self._heard)
        end = HEADER.size + size
        if kind not in (DONE, CALL) or size > LARGEST_CALL:
            return b"?", b""
        if len(self._heard) < end:
            return b"", b""
        payload, self._heard = self._heard[HEADER.size : end], b""
        return kind, payload


class Interpreter:
    """The long-lived Python, replaced when it is lost."""

    def __init__(
        self, processes: Processes, limits: Limits, env: "dict[str, str]", sources: "list[tuple[str, str]]"
    ) -> None:
        self._processes, self._limits, self._sources = processes, limits, sources
        # Bytecode is checked by size and whole seconds, so a quick edit would go unseen.
        self._env = dict({"PYTHONDONTWRITEBYTECODE": "1"}, **env)
        self._output = Capture()
        self._worker: "Worker | None" = None  # noqa: UP037
        self._defined = 0
        self.definitions: "list[str]" = []  # noqa: UP037

    def run(self, code: str, seconds: float, keep: int) -> bytes:
        restarted = self._worker is not None and self._worker.status is not None
        if restarted:
            self._drop()
        worker = self._worker = self._worker or self._start()
        self._output.restart(keep)
        watch = Watch(self._processes, self._limits, self._output, seconds)
        request = portable((self.definitions[self._defined :], code))
        self._defined = len(self.definitions)
        status = worker.ask(frame(REQUEST, request), watch)
        for _ in range(_INTERRUPTS):  # More than one, since `os.system` ignores them while it waits.
            if status is not None or worker.status is not None:
                break
            self._processes.interrupt(worker.pid)
            self._processes.end_since(watch.before, worker.pid)
            watch.deadline = time.monotonic() + _GRACE
            status = None if worker.ask(b"", watch) is None else 1
            self._processes.end_since(watch.before, worker.pid)
        if status is None:
            self._drop()
            self._processes.end_since(watch.before)
            status, restarted = worker.status or 0, True
        return watch.outcome(status, restarted)

    def _start(self) -> Worker:
        """The project's Python, so that its dependencies import; failing that, the supervisor's."""
        for python in [*find_programs(("python3", "python"), self._env["PATH"])[:1], sys.executable]:
            self._output.restart(2000)
            watch = Watch(self._processes, self._limits, self._output, _START)
            worker = Worker(self._processes, python, self._env, self._output)
            status = worker.ask(portable((self._sources, ())), watch)
            said = self._output.text()
            if status == 0:
                return worker
            worker.close()
        raise OSError(f"Python does not start in the sandbox: {said.decode(errors='replace')}")

    def _drop(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker, self._defined = None, 0
