"""Lines for a terminal or a pipe. A pipe gets plain text, and does not pay for importing rich."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TextIO

from runner.review.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

GUTTER = 14
_STYLES = {
    "pass": "bold green",
    "fail": "bold red",
    "review": "bold yellow",
    "error": "bold magenta",
    **dict.fromkeys(("unverified", "interrupted", "unfinished", "damaged"), "bold yellow"),
    "running": "bold cyan",
    "inherited": "blue",
    "good": "green",
    "bad": "red",
    "warning": "yellow",
    "code": "cyan",
    "strong": "bold",
    "quiet": "dim",
}


class Line(NamedTuple):
    """Text after a label. A tone is a verdict, a check's status, or another key of `_STYLES`."""

    label: str = ""
    text: str = ""
    tone: str = ""
    label_tone: str = "quiet"
    fit: Literal["wrap", "cut", "whole"] = "wrap"


class Fact(NamedTuple):
    """Some items under one name. Each kind of view has its own way to lay it out."""

    name: str
    items: Sequence[str]
    tone: str = ""


def fact_lines(facts: Iterable[Fact], most: int = 10) -> Iterator[Line]:
    for name, items, tone in facts:
        for number, item in enumerate(items[:most]):
            yield Line(f"  {'' if number else name}".ljust(GUTTER - 1) + " ", item, tone)
        if len(items) > most:
            yield Line(" " * GUTTER, f"and {len(items) - most:,} more", "quiet")


def spaced(*parts: Iterable[Line]) -> list[Line]:
    """With an empty line before each part that has any."""
    return [line for part in map(list, parts) if part for line in (Line(), *part)]


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


class Screen:
    def __init__(self, stream: TextIO) -> None:
        self.stream, self.is_terminal = stream, stream.isatty()

    @cached_property
    def console(self) -> "Console":
        from rich.console import Console

        return Console(file=self.stream, markup=False, emoji=False, highlight=False)

    def print(self, lines: Iterable[Line]) -> None:
        # Text never starts a row, so it cannot pass for a line of ours, or for a CI system's command.
        rows = [
            line._replace(label=printable(line.label), text=printable(line.text).replace("\n", r"\n"))
            for line in lines
        ]
        if not self.is_terminal:
            self.stream.write("".join(f"{(row.label + row.text).rstrip()}\n" for row in rows))
            self.stream.flush()
        elif rows:
            from rich.text import Text

            fitted = (part for row in rows for part in self._fitted(row))
            self.console.print(Text("\n").join(fitted), soft_wrap=True)

    def _fitted(self, line: Line) -> Iterator["Text"]:
        from rich.text import Text

        label = Text(line.label, _STYLES.get(line.label_tone, ""))
        text = Text(line.text.expandtabs(4), _STYLES.get(line.tone, ""))
        room = max(self.console.width - label.cell_len, 20)
        if line.fit == "cut":
            text.truncate(room, overflow="ellipsis")
        for part in text.wrap(self.console, room) if line.fit == "wrap" else [text]:
            part.rstrip()
            yield Text.assemble(label, part)
            label = Text(" " * label.cell_len)


def note_lines(text: str) -> list[Line]:
    return [Line("note  ", row, label_tone="warning") for row in text.splitlines()]


def note(text: str) -> None:
    Screen(sys.stderr).print(note_lines(text))
