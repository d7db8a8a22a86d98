"""A run as it happens. Lines scroll by; a terminal also keeps a status line under them."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from runner.record import events
from runner.review.progress import Progress
from runner.review.screen import Line, Screen
from runner.review.text import duration, money, one_line

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live


class LiveView:
    """A listener. Safe to call from any thread."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._lock = threading.RLock()
        self._began = time.monotonic()
        self._phase, self._progress = "starting", Progress()
        self._status: Live | None = None

    def __call__(self, event: events.Event) -> None:
        with self._lock, suppress(OSError):  # A closed pipe or terminal must not cost the run its work.
            if isinstance(event, events.Phase):
                self._phase = one_line(event.name)
                if not self._screen.is_terminal:
                    self._screen.print([Line("phase  ", self._phase)])
            self._screen.print(self._progress.lines(event))
            if isinstance(event, events.Started | events.Phase):
                self._show_status()

    def ask(self, question: str) -> bool:
        with self.paused():
            return confirm(question)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the terminal to a dialogue. Events from other threads wait."""
        with self._lock:
            self.close()
            try:
                yield
            finally:
                self._show_status()

    def close(self) -> None:
        with self._lock, suppress(OSError):
            if self._status:
                self._status.stop()
                self._status = None

    def _show_status(self) -> None:
        if self._status or not self._screen.is_terminal:
            return
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        spinner = Spinner("dots", style="cyan")

        def status() -> "RenderableType":
            turn, spent = self._progress.turn, self._progress.spent
            progress = [f"turn {turn}", money(spent)] if turn else []
            figures = " · ".join([*progress, duration(time.monotonic() - self._began)])
            spinner.text = Text.assemble((self._phase, "bold"), (f"  {figures}", "dim"))
            return spinner

        self._status = Live(
            console=self._screen.console,
            get_renderable=status,
            refresh_per_second=8,
            transient=True,
            redirect_stdout=False,
        )
        self._status.start()


@contextmanager
def live_view(*, stderr: bool) -> Iterator[LiveView]:
    view = LiveView(Screen(sys.stderr if stderr else sys.stdout))
    try:
        yield view
    finally:
        view.close()


def confirm(question: str) -> bool:
    """Anything but a yes is a no."""
    Screen(sys.stderr).print(Line("? ", row, "strong", "warning") for row in question.splitlines())
    print("  [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
