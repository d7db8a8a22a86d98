"""PID 1 of a sandbox. It owns the channel and runs no untrusted code. When it exits, everything dies."""

import marshal
import os
import stat

from sandboxes.kernel.actions import FROM_HOST, TO_HOST, Interpreter, run, shell
from sandboxes.kernel.disk import Disk
from sandboxes.kernel.frames import DONE, FAILED, SCREEN, frame, receive, send
from sandboxes.kernel.limits import Limits, shield
from sandboxes.kernel.processes import Processes, alive

PROFILE = "/.sandbox/profile"
"""Where an image keeps the variables that its shell profile sets."""
_STAND_INS = "/tmp/.stand-ins"
"""Last on PATH. Many systems have `python3` and no `python`."""


class Supervisor:
    """Each public method is a request, and returns the payload of its reply."""

    def __init__(
        self, processes: Processes, env: "dict[str, str]", limits: Limits, worker: "list[tuple[str, str]]"
    ) -> None:
        self._processes, self._env, self._limits = processes, env, limits
        self._interpreter = Interpreter(self._processes, limits, env, worker)

    def run(self, command: str, env: "dict[str, str]", seconds: float, keep: int) -> bytes:
        return run(self._processes, self._limits, command, dict(self._env, **env), seconds, keep)

    def python(self, code: str, seconds: float, keep: int) -> bytes:
        return self._interpreter.run(code, seconds, keep)

    def define(self, source: str) -> bytes:
        self._interpreter.definitions.append(source)
        return b""

    def read(self, path: bytes, limit: int) -> bytes:
        """A plus sign and the content, or nothing."""
        try:
            if os.path.realpath(path) != os.path.abspath(path):
                return b""
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except (OSError, ValueError):
            return b""
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode) or found.st_size > limit:
            os.close(descriptor)
            return b""
        with open(descriptor, "rb") as file:
            content = file.read(found.st_size + 1)
        return b"+" + content if len(content) <= limit else b""

    def write(self, files: "dict[bytes, bytes]") -> bytes:
        for path, content in files.items():
            os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
            if os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path)):
                os.unlink(path)
            with open(path, "wb") as file:
                file.write(content)
        return b""

    def terminal(self, env: "dict[str, str]", size: bytes) -> bytes:
        """Relay a shell until it exits. The host sends keys with the window's size."""
        import fcntl
        import termios

        before = alive()
        master, slave = os.openpty()
        os.set_blocking(master, False)
        fcntl.ioctl(master, termios.TIOCSWINSZ, size)
        pid = self._processes.spawn([shell(), "-i"], dict(self._env, **env), [slave] * 3)
        keys = b""
        while True:
            status = self._processes.status(pid)
            ready = self._processes.wait(
                1 if status is None else 0, [FROM_HOST, master], (master,) * bool(keys)
            )
            if master in ready:
                send(TO_HOST, frame(SCREEN, os.read(master, 2**16)))
            elif status is not None:
                break
            if status is not None:
                self._processes.end_since(before)
            if FROM_HOST in ready:
                _, (typed, size) = marshal.loads(receive(FROM_HOST))
                fcntl.ioctl(master, termios.TIOCSWINSZ, size)
                keys += typed
            try:
                keys = keys[os.write(master, keys) :]
            except BlockingIOError:
                continue
        self._processes.end_since(before)
        os.close(master)
        os.close(slave)
        return bytes([status])

    def keys(self, typed: bytes, size: bytes) -> None:
        """Typed as the terminal closed. There is no reply."""

    def close(self) -> bytes:
        self._processes.end_all()
        return b""


def main(
    workspace: str,
    env: "dict[str, str]",
    path: "tuple[str, ...]",
    seconds: float,
    disk: int,
    file_size: int,
    unenforced: "dict[str, int]",
    worker: "list[tuple[str, str]]",
) -> None:
    if os.getpid() != 1:
        raise SystemExit("The kernel signals every process that it sees, so it only runs as PID 1.")
    shield()
    os.umask(0o022)
    os.chdir(workspace)
    processes = Processes(seconds)
    limits = Limits(Disk(workspace, disk), file_size, unenforced)
    supervisor = Supervisor(processes, _environment(env, path), limits, worker)
    send(TO_HOST, frame(DONE))
    request = ""
    while request != "close":
        if FROM_HOST not in processes.wait(0.5, [FROM_HOST]):
            if limits.exceeded():  # By what an action left running.
                processes.end_all()
            continue
        request, arguments = marshal.loads(receive(FROM_HOST))
        try:
            payload = getattr(supervisor, request)(*arguments)
        except (OSError, ValueError) as error:
            send(TO_HOST, frame(FAILED, str(error).encode(errors="replace")[:4000]))
        else:
            send(TO_HOST, b"" if payload is None else frame(DONE, payload))
    os._exit(0)


def _environment(given: "dict[str, str]", path: "tuple[str, ...]") -> "dict[str, str]":
    env = dict(os.environ)
    env.pop("LC_CTYPE", None)  # Python's own doing.
    env.setdefault("LANG", "C.UTF-8")
    if os.path.exists(PROFILE):
        with open(PROFILE, "rb") as file:
            env.update(marshal.load(file))
    env.update({"HOME": "/tmp/home"}, **given)
    env["PATH"] = ":".join([*path, env["PATH"], _STAND_INS])
    for folder in ("/tmp/home", _STAND_INS):
        os.makedirs(folder, exist_ok=True)
    with open(os.open(f"{_STAND_INS}/python", os.O_WRONLY | os.O_CREAT, 0o755), "w") as script:
        script.write('#!/bin/sh\nexec python3 "$@"\n')
    return env
