"""Waits for the test process, and ends it when it makes no progress."""

import faulthandler
import mmap
import os
import signal
import struct
import time

_BEAT = struct.Struct("dd")
_POLL = 0.1
_ENDING = (signal.SIGRTMAX, 0, 0, signal.SIGKILL)
"""One a poll: ask for the stack, leave time to write it, and kill."""


class Supervisor:
    """The child keeps no time of its own, since tests freeze clocks, and has no thread or alarm."""

    def __init__(self, stack_file: str, patience: float) -> None:
        """`patience` is how many times its limit a step may take on a machine too busy to run it."""
        self._patience = patience
        self._shared = mmap.mmap(-1, _BEAT.size)
        self._beats = 0
        self._stack_file = stack_file

    def allow(self, seconds: float) -> None:
        """Start a step that may take this long. With 0 there is no limit."""
        self._beats += 1
        _BEAT.pack_into(self._shared, 0, self._beats, seconds)

    def allowed(self) -> float:
        return float(_BEAT.unpack_from(self._shared)[1])

    def fork(self) -> "tuple[int, str | None] | None":
        """None in the child. In the parent, once the child has ended: its exit status, negative for a
        signal, and where it stood if it was ended for taking too long."""
        stack = os.open(self._stack_file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        child = os.fork()
        if not child:
            faulthandler.register(signal.SIGRTMAX, stack, all_threads=False)
            return None
        os.close(stack)
        hung = self._watch(child)
        status = os.waitpid(child, 0)[1]
        code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        if not hung:
            return code, None
        with open(self._stack_file, errors="replace") as file:
            return code, "".join([line for line in file if '"/workspace/' in line][:5])

    def _watch(self, child: int) -> bool:
        beat, since, queued, overdue = b"", 0.0, 0.0, 0
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        while not os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT | os.WNOHANG):
            if self._shared[:] != beat:
                beat, since, queued, overdue = self._shared[:], time.monotonic(), _queued(child), 0
            passed = time.monotonic() - since
            if 0 < self.allowed() < max(passed - (_queued(child) - queued), passed / self._patience):
                overdue += 1
                os.kill(child, _ENDING[min(overdue, len(_ENDING)) - 1])
            signal.sigtimedwait([signal.SIGCHLD], _POLL)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        return overdue >= len(_ENDING)


def _queued(process: int) -> float:
    """The seconds that it has spent waiting for a processor, where the kernel says."""
    try:
        with open(f"/proc/{process}/schedstat") as file:
            return int(file.read().split()[1]) / 1e9
    except OSError:
        return 0
