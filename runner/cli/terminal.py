"""The terminal as a run's host: it shows the run and, when a person is there, asks them."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from runner.host import Host
from runner.review.live import live_view
from runner.review.screen import Line, Screen
from runner.text import read_text

if TYPE_CHECKING:
    from runner.acceptance.derive import Draft


@contextmanager
def terminal_host(*, stderr: bool) -> Iterator[Host]:
    with live_view(stderr=stderr) as view:

        def approve(draft: "Draft") -> bool | str:
            with view.paused():
                return approve_tests(draft)

        yield Host(view, view.ask, approve) if attended() else Host(view)


def attended() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def approve_tests(draft: "Draft") -> bool | str:
    Screen(sys.stderr).print(_shown(draft))
    choices = (
        "[e]dit, [d]erive again or [q]uit" if draft.problem else "[a]pprove, [e]dit, [d]erive again or [q]uit"
    )
    while True:
        print(f"{choices}? ", end="", file=sys.stderr, flush=True)
        match (sys.stdin.readline() or "q").strip().lower()[:1]:
            case "a" if not draft.problem:
                return True
            case "d":
                return False
            case "e":
                return _edited(draft)
            case "q":
                raise KeyboardInterrupt


def _shown(draft: "Draft") -> Iterator[Line]:
    yield Line()
    yield Line("derived ", f"{draft.path} will judge the work, frozen as you approve it", "strong")
    for number, row in enumerate(draft.source.splitlines(), 1):
        yield Line(f"{number:>4} │ ", row, "code")
    yield Line()
    if draft.problem:
        yield from (Line("refused ", row, "bad") for row in draft.problem.splitlines())
        return
    for test in draft.tests:
        if test.examples:
            yield Line("  yours        ", f"{test.name}: {'; '.join(test.examples)}", label_tone="good")
        else:
            yield Line("  the model's  ", test.name, label_tone="warning")


def _edited(draft: "Draft") -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, Path(draft.path).name)
        file.write_text(draft.source, encoding="utf-8")
        subprocess.run(f"{editor} {shlex.quote(str(file))}", shell=True, stdout=sys.stderr, check=False)
        return read_text(file)
