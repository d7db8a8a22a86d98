"""The sandbox's processes, as its PID 1 sees them: starting, watching and ending them."""

import os
import select
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # The same without enums, which take a third of the supervisor's start-up.


class Capture:
    """A pipe for output, of which only the head and the tail are kept."""

    def __init__(self) -> None:
        self.source, self.sink = os.pipe()
        os.set_blocking(self.source, False)
        self.restart(0)

    def restart(self, keep: int) -> None:
        self._keep, self._seen, self._head, self._tail = keep, 0, b"", b""

    def drain(self) -> None:
        try:
            data = os.read(self.source, 2**20)
        except BlockingIOError:
            return
        self._seen += len(data)
        room, tail = self._keep // 2 - len(self._head), self._keep - self._keep // 2
        self._head += data[:room]
        self._tail = (self._tail + data[room:][-tail:])[-tail:] if tail else b""

    def text(self) -> bytes:
        self.drain()
        cut = self._seen - len(self._head) - len(self._tail)
        return self._head + (f"\n[... {cut:,} bytes cut ...]\n".encode() if cut else b"") + self._tail

    def close(self) -> None:
        os.close(self.source)
        os.close(self.sink)


class Processes:
    def __init__(self, lifetime: float) -> None:
        self._end = time.monotonic() + lifetime
        self._statuses: "dict[int, int | None]" = {}  # noqa: UP037  Python 3.6 evaluates this.
        self._wakeup, alarm = os.pipe()  # Also takes descriptor 3, which `spawn` overwrites.
        os.set_blocking(alarm, False)
        signal.set_wakeup_fd(alarm)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # PID 1 gets only the signals that it handles.
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def spawn(self, command: "list[str]", env: "dict[str, str]", descriptors: "list[int]") -> int:
        """Start a program in a session of its own, with `descriptors` as its 0, 1, 2 and so on."""
        pid = os.fork()
        if pid:
            self._statuses[pid] = None
            return pid
        try:
            os.setsid()
            for number, descriptor in enumerate(descriptors):
                os.dup2(descriptor, number)
            if os.isatty(0):
                os.close(os.open(os.ttyname(0), os.O_RDWR))  # Makes it the controlling terminal.
            for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored, signal.SIG_DFL)
            encoded = {_utf8(name): _utf8(value) for name, value in env.items()}
            os.execve(command[0], [_utf8(word) for word in command], encoded)
        except (OSError, ValueError) as error:
            os.write(2, _utf8(f"Cannot start {command[0]}: {error}\n"))
        finally:
            os._exit(126)

    def status(self, pid: int) -> "int | None":
        """How a spawned process ended, as a shell would put it. None while it runs."""
        self._reap()
        return self._statuses[pid]

    def wait(self, seconds: float, readable: "list[int]", writable: "tuple[int, ...]" = ()) -> "list[int]":
        """Those that can be read. Returns early when a process ends; exits when the lifetime does."""
        left = self._end - time.monotonic()
        if left <= 0:
            os._exit(0)
        ready = select.select([self._wakeup, *readable], writable, [], max(0, min(seconds, left)))[0]
        if self._wakeup in ready:
            os.read(self._wakeup, 4096)
            self._reap()
        return ready

    def end_since(self, before: "set[int]", parent: int = 1) -> None:
        """Kill what has started since `before` under `parent` or as an orphan, however it hides.
        The new children of other old processes, such as a server's, live on."""
        while alive() - before:
            _send(-1, signal.SIGSTOP)  # Or a fork bomb would outrun the search.
            parents = {pid: _parent(pid) for pid in alive() - before}
            doomed = [pid for pid in parents if _oldest_ancestor(pid, parents) in (1, parent)]
            killed = [pid for pid in doomed if _send(pid, signal.SIGKILL)]
            _send(-1, signal.SIGCONT)
            self._reap()
            if not killed:
                return
            time.sleep(0.001)

    def interrupt(self, pid: int) -> None:
        _send(pid, signal.SIGINT)

    def end(self, pid: int) -> None:
        while self.status(pid) is None:
            _send(pid, signal.SIGKILL)
            self.wait(0.05, [])

    def end_all(self) -> None:
        self.end_since({1})

    def _reap(self) -> None:
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if not pid:
                return
            if pid in self._statuses:
                killed = os.WIFSIGNALED(status)
                self._statuses[pid] = 128 + os.WTERMSIG(status) if killed else os.WEXITSTATUS(status)


def alive() -> "set[int]":
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def about(pid: int, name: str) -> bytes:
    """One of a process's files in /proc; empty once it is gone."""
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError:
        return b""


def find_programs(names: "tuple[str, ...]", path: str) -> "list[str]":
    places = (os.path.join(folder, name) for folder in path.split(":") for name in names)
    return [place for place in places if os.path.isfile(place) and os.access(place, os.X_OK)]


def _parent(pid: int) -> int:
    """0 for a process that has ended. One whose first thread alone has ended also shows as a zombie."""
    fields = about(pid, "stat").rpartition(b")")[2].split()
    return int(fields[1]) if fields and (fields[0] != b"Z" or int(fields[17]) > 1) else 0


def _oldest_ancestor(pid: int, parents: "dict[int, int]") -> int:
    while pid in parents:
        pid = parents[pid]
    return pid


def _send(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except (ProcessLookupError, PermissionError):  # It has ended, or it is another user's.
        return False
    return True


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
