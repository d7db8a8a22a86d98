"""A sandbox as the host sees it: requests to a kernel, the same on every engine."""

import inspect
import json
import os
import struct
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from sandboxes import terminal
from sandboxes.channel import Channel
from sandboxes.kernel import frames
from sandboxes.protocol import WORKSPACE, HostFunction, Output, Refusal, SandboxError, Spec

KERNEL_ARGUMENTS = ("-I", "-S", "-B", "-c", frames.BOOT)
"""What follows the name of a Python to make it wait for `Session.boot`."""
PATIENCE = 30.0
"""Seconds that the kernel gets beyond a request's own time."""
_NOTES = 8192
"""Room in a reply for markers and error messages."""


class Session:
    def __init__(self, channel: Channel, destroy: Callable[[], None]) -> None:
        """`destroy` kills the sandbox without the kernel's help."""
        self._channel, self._destroy = channel, destroy
        self._functions: dict[str, HostFunction] = {}
        self._busy = threading.Lock()
        self._ended = False

    def boot(self, spec: Spec, unenforced: Mapping[str, int]) -> None:
        """The variables travel here, so they are in no command line, container config or image."""
        limits = (spec.resources.seconds, spec.resources.disk, spec.resources.file_size, dict(unenforced))
        arguments = (WORKSPACE, dict(spec.env), spec.path, *limits, _sources("frames", "imports", "worker"))
        supervisor = _sources("frames", "processes", "disk", "limits", "actions", "supervisor")
        with self._turn():
            deadline = time.monotonic() + 2 * PATIENCE
            self._channel.send(frames.portable((supervisor, arguments)), deadline)
            self._finish(*self._channel.receive(_NOTES, deadline))

    def run(
        self, command: str, *, timeout: float, env: Mapping[str, str] | None = None, keep: int = 20_000
    ) -> Output:
        started = time.monotonic()
        payload = self._request("run", (command, dict(env or {}), timeout, keep), timeout, keep)
        return self._output(payload, time.monotonic() - started)

    def python(self, code: str, *, timeout: float, keep: int = 20_000) -> Output:
        started = time.monotonic()
        failure: Exception | None = None
        with self._turn():
            self._send("python", (code, timeout, keep))
            while True:
                deadline = started + timeout + PATIENCE
                kind, payload = self._channel.receive(max(keep + _NOTES, frames.LARGEST_CALL), deadline)
                if kind != frames.CALL:
                    break
                called, answer = time.monotonic(), json.dumps({"refusal": "The host has failed."})
                try:
                    answer = answer if failure else self._answer(payload)
                except Exception as error:  # Raised once the action has ended, so that the sandbox lives.
                    failure = error
                spent = time.monotonic() - called
                started += spent
                message = frames.frame(frames.ANSWER, frames.portable((answer.encode(), spent)))
                self._channel.send(message, deadline + spent)
        if failure:
            raise failure
        if len(payload) > keep + _NOTES:
            raise self._broken()
        return self._output(self._finish(kind, payload), time.monotonic() - started)

    def define(self, source: str, functions: Mapping[str, HostFunction]) -> None:
        self._request("define", (source,))
        self._functions.update(functions)

    def read(self, path: str, *, limit: int) -> bytes | None:
        payload = self._request("read", (os.fsencode(path), limit), limit=limit)
        return payload[1:] if 0 < len(payload) <= limit + 1 else None

    def write(self, files: Mapping[str, bytes]) -> None:
        self._request("write", ({os.fsencode(path): content for path, content in files.items()},))

    def terminal(self) -> int:
        with self._turn(), terminal.raw():
            self._send("terminal", ({"TERM": os.environ.get("TERM", "xterm")}, terminal.size()))
            for keys in terminal.events(self._channel):
                if keys is not None:
                    self._send("keys", (keys, terminal.size()))
                    continue
                kind, payload = self._channel.receive(2**16, time.monotonic() + PATIENCE)
                if kind != frames.SCREEN:
                    break
                frames.send(terminal.SCREEN, payload)
        return int.from_bytes(self._finish(kind, payload)[:1])

    def kill(self) -> None:
        ended, self._ended = self._ended, True
        if not ended:
            self._channel.shut()
            self._destroy()

    def close(self) -> None:
        """On return every process is dead or killed. The engine clears up the rest in its own time."""
        try:
            if not self._ended and not self._busy.locked():
                with suppress(SandboxError), self._turn():
                    self._send("close", ())
                    self._finish(*self._channel.receive(0, time.monotonic() + 5))
                    self._ended = True
        finally:
            self.kill()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One exchange. If it is cut short, by Ctrl-C for one, the two ends are out of step for good."""
        with self._busy:
            if self._ended:
                raise SandboxError("The sandbox has ended.")
            try:
                yield
            except BaseException:
                self.kill()
                raise

    def _request(self, name: str, arguments: tuple[object, ...], seconds: float = 0, limit: int = 0) -> bytes:
        with self._turn():
            self._send(name, arguments)
            reply = self._channel.receive(limit + _NOTES, time.monotonic() + seconds + PATIENCE)
        return self._finish(*reply)

    def _send(self, name: str, arguments: tuple[object, ...]) -> None:
        message = frames.frame(frames.REQUEST, frames.portable((name, arguments)))
        self._channel.send(message, time.monotonic() + PATIENCE)

    def _finish(self, kind: bytes, payload: bytes) -> bytes:
        if kind == frames.FAILED:
            raise SandboxError(f"The sandbox could not do that: {payload.decode(errors='replace')}")
        if kind != frames.DONE:
            raise self._broken()
        return payload

    def _output(self, payload: bytes, seconds: float) -> Output:
        try:
            status, timed_out, restarted = frames.OUTCOME.unpack_from(payload)
        except struct.error:
            raise self._broken() from None
        text = payload[frames.OUTCOME.size :].decode(errors="replace")
        return Output(text, status, seconds, timed_out, restarted)

    def _broken(self) -> SandboxError:
        self.kill()
        return SandboxError("The sandbox sent a message that makes no sense here.")

    def _answer(self, call: bytes) -> str:
        try:
            function, arguments = self._understand(call)
            return json.dumps({"value": function(**arguments)})
        except Refusal as refusal:
            return json.dumps({"refusal": str(refusal)})

    def _understand(self, call: bytes) -> tuple[HostFunction, dict[str, object]]:
        try:
            # JSON can spell lone surrogates, which no file or terminal takes.
            name, arguments = json.loads(
                json.dumps(json.loads(call), ensure_ascii=False).encode(errors="replace")
            )
            if name not in self._functions:
                raise Refusal(f"The host has no function called {name!r:.100}.")
            inspect.signature(self._functions[name]).bind(**arguments)
        except (ValueError, TypeError, RecursionError) as error:
            raise Refusal(f"A bad call to the host: {error!s:.200}") from None
        return self._functions[name], arguments


@cache
def _sources(*names: str) -> list[tuple[str, str]]:
    folder = Path(frames.__file__).parent
    return [(f"sandboxes.kernel.{name}", (folder / f"{name}.py").read_text("utf-8")) for name in names]
