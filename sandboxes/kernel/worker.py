"""The long-lived Python that runs actions. Losing it costs only its variables."""

import _ast as ast
import _thread
import builtins
import faulthandler
import fcntl
import io
import marshal
import os
import sys

from sandboxes.kernel.frames import CALL, DONE, LARGEST_CALL, frame, receive, send
from sandboxes.kernel.imports import Finder, StandardLibrary, adopt, refresh

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

_HIDDEN = ("<kernel", "<frozen")


class Refusal(Exception):
    """The host would not do what was asked."""


class Worker:
    def __init__(self, requests: int, replies: int) -> None:
        self._requests, self._replies = requests, replies
        self._pid, self._actions, self._acting = os.getpid(), 0, False
        self._calling = _thread.allocate_lock()
        self._lines: "dict[str, tuple[int, None, list[str], str]]" = {}  # noqa: UP037
        self._import = builtins.__import__
        module = sys.modules["__main__"] = type(sys)("__main__")  # So that pickle finds what actions define.
        self._names = vars(module)
        self._names["__builtins__"] = builtins
        self._names["call_host"] = lambda *name, **arguments: self._call(
            name[0], arguments
        )  # 3.6 has no `/`.
        builtins.__import__ = self._import_afresh  # type: ignore[assignment]

    def serve(self) -> None:
        status = b"0"
        while os.getpid() == self._pid:  # An action may fork.
            with self._calling:
                send(self._replies, frame(DONE, status))
            definitions, code = marshal.loads(receive(self._requests))
            status = b"0" if self._act(definitions, code) else b"1"
        os._exit(0)

    def _call(self, name: object, arguments: "dict[str, object]") -> object:
        with StandardLibrary():
            import json
        call = json.dumps([name, arguments]).encode()
        if len(call) > LARGEST_CALL:
            raise Refusal(f"The arguments are larger than {LARGEST_CALL // 2**20} MB.")
        with self._calling:
            if not self._acting or os.getpid() != self._pid:
                raise Refusal(f"{name} can only be called by an action that is still running.")
            # An interrupt between call and answer would leave the two ends out of step.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                send(self._replies, frame(CALL, call))
                answer = json.loads(receive(self._requests).decode())
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if "refusal" in answer:
            raise Refusal(answer["refusal"])
        return answer["value"]

    def _act(self, definitions: "list[str]", code: str) -> bool:
        self._actions += 1
        refresh()
        imported = set(sys.modules)
        signal.signal(signal.SIGINT, self._interrupt)
        _open_streams()  # An earlier action may have closed or redirected them.
        try:
            try:
                self._acting = True
                for source in definitions:
                    exec(compile(source, "<kernel>", "exec"), self._names)
                self._execute(code, f"<action {self._actions}>")
            finally:
                self._acting = False
                adopt(set(sys.modules) - imported)
        except SystemExit as request:
            if request.code not in (None, 0):
                _say(f"SystemExit: {request.code}\n")
                return False
        except BaseException as error:
            self._show_lines()
            _say(_describe(error))
            return False
        return True

    def _execute(self, code: str, name: str) -> None:
        self._lines[name] = (len(code), None, code.splitlines(True), name)
        if "linecache" in sys.modules:
            self._show_lines()
        tree = compile(code, name, "exec", ast.PyCF_ONLY_AST)
        assert isinstance(tree, ast.Module)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, name, "exec"), self._names)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), name, "eval"), self._names)
            if value is not None:
                print(repr(value))

    def _show_lines(self) -> None:
        """Let tracebacks quote the actions."""
        with StandardLibrary():
            import linecache
        linecache.cache.update(self._lines)
        self._lines.clear()

    def _interrupt(self, *_: object) -> None:
        if self._acting:
            raise KeyboardInterrupt

    def _import_afresh(self, name: str, globals: object = None, *rest: object, **named: object) -> object:
        if globals is self._names:  # The action may itself have edited the file.
            refresh()
        return self._import(name, globals, *rest, **named)  # type: ignore[arg-type]


def _open_streams() -> None:
    """Unbuffered, so that what was printed before a crash is kept."""
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(io.FileIO(number, "w", False), "utf-8", "backslashreplace", write_through=True)
        for number in (1, 2)
    )


def _say(text: str) -> None:
    """Whatever an action has done to `sys.stderr`."""
    send(2, text.encode("utf-8", "backslashreplace"))


def _describe(error: BaseException) -> str:
    with StandardLibrary():  # Formatting imports more modules as it goes.
        import traceback

        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [entry for entry in report.stack if not entry.filename.startswith(_HIDDEN)]
        return "".join(report.format() if report.stack else report.format_exception_only())


def main() -> None:
    requests, replies = (fcntl.fcntl(number, fcntl.F_DUPFD_CLOEXEC, 100) for number in (0, 3))
    os.close(3)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    faulthandler.enable(2)
    sys.path.insert(0, os.getcwd())
    sys.meta_path.insert(0, Finder())
    Worker(requests, replies).serve()
