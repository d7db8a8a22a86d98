"""Timing whole processes, in turns, so that a busy moment weighs on every side alike."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

RUNNER = Path(sys.executable).with_name("runner")


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    output: str


def timed(*command: str | Path, env: Mapping[str, str] | None = None, status: int = 0) -> Timed:
    """A command that ends with another status was not doing the work, so it is not timed."""
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        with subprocess.Popen(
            command, env={**os.environ, **(env or {})}, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        ) as process:
            _, ending, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            process.returncode = os.waitstatus_to_exitcode(ending)
        output.seek(0)
        text = output.read()
    if process.returncode != status:
        sys.exit(f"{command} ended with {process.returncode}:\n{text[-3000:]}")
    return Timed(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), text)


def interleaved(rounds: int, *sides: Callable[[], tuple[float, ...]]) -> list[tuple[float, ...]]:
    """Each side's medians. A first round warms the caches and is not counted."""
    figures = [[side() for side in sides] for _ in range(rounds + 1)][1:]
    return [tuple(map(median, zip(*side, strict=True))) for side in zip(*figures, strict=True)]


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder, with a home of its own and none of the user's keys or settings."""
    with tempfile.TemporaryDirectory(prefix="runner-bench-") as folder:
        for name in list(os.environ):
            if name.startswith(("ANTHROPIC_", "RUNNER_", "PYTHONDONTWRITEBYTECODE")):
                del os.environ[name]
        os.environ.update(RUNNER_HOME=f"{folder}/home", XDG_CONFIG_HOME=f"{folder}/config")
        yield Path(folder)


@dataclass(frozen=True)
class Row:
    measure: str
    ours: float
    theirs: float
    against: str
    goal: float
    """The highest ratio that meets it."""
    unit: str = "s"


def report(rows: Iterable[Row]) -> None:
    print("| Measure | runner | Against | Ratio | Goal |\n|---|---|---|---|---|")
    for row in rows:
        ratio = row.ours / row.theirs
        ours, theirs = (figure(value, row.unit) for value in (row.ours, row.theirs))
        goal = f"{row.goal:g}, {'met' if ratio <= row.goal else 'missed'}"
        print(f"| {row.measure} | {ours} | {row.against}: {theirs} | {ratio:.2f} | {goal} |", flush=True)


def figure(value: float, unit: str = "s") -> str:
    return f"{value * 1000:.3g} ms" if unit == "s" and value < 1 else f"{value:.3g} {unit}"
