"""The functions in the agent's Python that run commands or ask the host."""

import base64
import builtins
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

WORKSPACE = Path("/workspace")
ask_host = vars(sys.modules["__main__"])["call_host"]


def run(command: str, timeout: Optional[float] = None) -> int:
    sys.stdout.flush()
    shell = [shutil.which("bash") or "sh", "-c", command] if isinstance(command, str) else command
    process = subprocess.Popen(shell, stdin=subprocess.DEVNULL, start_new_session=timeout is not None)
    try:
        status = process.wait(timeout)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        status = process.wait()
        print(f"[killed after {timeout:g} s]")
    else:
        print(f"[exit status {status}]")
    return _Status(status)


class _Status(int):
    """It has been printed already, so it stays silent as the last expression."""

    def __repr__(self) -> str:
        return ""

    def __str__(self) -> str:
        return str(int(self))


def checks() -> None:
    print(ask_host("checks"))


def undo(turn: int) -> None:
    changed = _restore(ask_host("undo", turn=turn))
    print(f"[as after turn {turn}: {changed}]")


def apply_solution() -> None:
    changed = _restore(ask_host("solution"))
    print(f"[applied the task's solution: {changed}]")


def submit(summary: str = "") -> None:
    ask_host("submit", summary=str(summary))
    print("[submitted]")


def blocked(reason: str = "") -> None:
    ask_host("blocked", reason=str(reason))
    print("[stopped as blocked]")


def install(files: Any, page_size: int, gates: Dict[str, List[str]], oracle: bool) -> None:
    """They go among the builtins, so deleting a variable of the same name brings one back."""
    files.page_size, files.found_nothing = page_size, lambda: ask_host("found_nothing")
    functions = [run, files.read, files.search, files.replace, checks, undo, submit, blocked]
    functions += [apply_solution] * oracle
    vars(builtins).update({function.__name__: function for function in functions})
    vars(builtins).update({name: _gated(name, parameters) for name, parameters in gates.items()})


def report_background_work() -> None:
    """Prints something if a thread or process that the agent started is still alive."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = stat.read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                parents[int(stat.parent.name)] = int(parent)
    process = os.getpid()
    while process in parents:
        process = parents.pop(process)
    if parents.keys() - {1} or threading.active_count() > 1:
        print("busy")


def _gated(name: str, parameters: List[str]) -> Callable[..., Any]:
    def call(*values: Any, **arguments: Any) -> Any:
        if len(values) > len(parameters):
            raise TypeError(f"{name}() takes {', '.join(parameters) or 'no arguments'}")
        arguments.update(zip(parameters, values))
        return ask_host("gate", function=name, arguments=arguments)

    return call


def _restore(changes: List[Tuple[str, Optional[str]]]) -> str:
    """Each path with the git mode that it must have, or None if it must go. Removals come first."""
    for index, (name, mode) in enumerate(changes):
        path = WORKSPACE / os.fsdecode(base64.b64decode(name))
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(str(path))
        elif os.path.lexists(path):
            path.unlink()
        if mode is None:
            with suppress(OSError):
                os.removedirs(path.parent)
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if mode == "120000":
            path.symlink_to(os.fsdecode(b"".join(_fetch(index))))
        else:
            with path.open("wb") as file:
                file.writelines(_fetch(index))
            path.chmod(0o755 if mode == "100755" else 0o644)
    names = [base64.b64decode(name).decode(errors="replace") for name, _ in changes]
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return f"changed {', '.join(names[:20])}{more}" if names else "no file had to change"


def _fetch(index: int) -> Iterator[bytes]:
    offset, more = 0, True
    while more:
        encoded, more = ask_host("content", index=index, offset=offset)
        piece = base64.b64decode(encoded)
        offset += len(piece)
        yield piece
