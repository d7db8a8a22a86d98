"""The `runner` command: its table of subcommands, and the one place that turns errors into exit statuses."""

import gc
import io
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from runner.cli import batch, branches, doctor, review, run, watch
from runner.errors import InputError, explain

COMMANDS: dict[str, Callable[..., None]] = {
    "run": run.run,
    "verify": run.verify,
    "continue": run.resume,
    "doctor": doctor.doctor,
    "list": review.list_runs,
    "show": review.show,
    "diff": review.diff,
    "report": review.report,
    "export": review.export,
    "apply": branches.apply,
    "pr": branches.pr,
    "shell": branches.shell,
    "discard": branches.discard,
    "clean": branches.clean,
    "batch": batch.batch,
    "validate": batch.validate,
    "compare": batch.compare,
    "watch": watch.watch,
}
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"runner {version('runner')}")
        raise typer.Exit


def _top(
    _: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Give a coding task to a model in a throwaway sandbox; get back a git branch and a verdict.

    Exit status: 0 pass, 1 fail, 2 bad input, 3 review, 4 error, 130 interrupted.
    """


def main() -> NoReturn:
    _put_off_collecting()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For a locale that lacks a character.
    for stop in _STOPS:
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # nohup
            signal.signal(stop, _interrupt)
    status = _status()
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(status)  # Context managers have released everything; unloading modules would add 0.3 s.


def _put_off_collecting() -> None:
    """Imports make a million objects that never die. Searching them for cycles is a fifth of start-up."""
    start_up = threading.Timer(10, gc.set_threshold, gc.get_threshold())
    gc.set_threshold(400_000)
    start_up.daemon = True
    start_up.start()


class _Commands(TyperGroup):
    """Typer would turn these two into exit statuses by itself, with nothing for `--json`."""

    def invoke(self, context: Any) -> Any:
        try:
            return super().invoke(context)
        except typer.TyperException as error:
            _print_no_result(error.format_message())
            raise
        except KeyboardInterrupt:
            _print_no_result(None)
            raise


def _status() -> int:
    app = typer.Typer(
        cls=_Commands,
        callback=_top,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        no_args_is_help=True,
    )
    asked = sys.argv[1] if len(sys.argv) > 1 else ""
    try:
        for name, command in COMMANDS.items():
            if name == asked or asked not in COMMANDS:
                app.command(name)(command)
        app(prog_name="runner")
    except SystemExit as ending:
        return int(ending.code or 0)
    except KeyboardInterrupt:
        _print_no_result(None)
        return 130
    except Exception as error:
        from runner.review.text import printable

        print(f"runner: {printable(explain(error))}", file=sys.stderr)
        _print_no_result(explain(error))
        return 2 if isinstance(error, InputError) else 4
    return 0


def _print_no_result(error: str | None) -> None:
    """What `--json` gives in place of a result. With no error, the command was interrupted."""
    if "--json" in sys.argv:
        result: dict[str, object] = {"verdict": None, "stop": "interrupted", "reasons": [], "turns": 0}
        if error is not None:
            result |= {"verdict": "error", "stop": "error", "reasons": [error]}
        unknown = dict.fromkeys(("run_id", "base", "branch", "first_attempt", "cost_usd", "run_dir"))
        print(json.dumps(result | unknown | {"checks": [], "attempts": []}))


def _interrupt(*_: object) -> None:
    for stop in _STOPS:
        signal.signal(stop, lambda *_: None)  # A second Ctrl-C must not cut short the saving of the work.
    raise KeyboardInterrupt
