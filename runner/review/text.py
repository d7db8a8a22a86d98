"""Words and figures for every view. Text from users, repos and models passes `printable` on its way out."""

import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Sequence

# Controls that a terminal obeys or XML forbids, and those that reorder what a reader sees.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """`text` with each control character spelled out, but for tabs and line ends."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 500) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def head_and_tail(text: str, most: int) -> list[str]:
    lines = printable(text).strip("\n").splitlines()
    if len(lines) <= most:
        return lines
    head, tail = most // 2, (most - 1) // 2
    return [*lines[:head], f"… {len(lines) - head - tail:,} more lines", *lines[len(lines) - tail :]]


def program() -> str:
    """What to type for `runner`, which after `make run` is on no PATH."""
    return (
        shlex.quote(sys.argv[0])
        if sys.argv[0].endswith("/runner") and not shutil.which("runner")
        else "runner"
    )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def ranges(numbers: Iterable[int]) -> list[str]:
    """1, 2, 3 and 7 are `1-3` and `7`."""
    spans: list[list[int]] = []
    for number in sorted(set(numbers)):
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return [str(first) if first == last else f"{first}-{last}" for first, last in spans]


def money(usd: float | None) -> str:
    if usd is None:
        return "cost unknown"
    return f"${usd:.4f}" if 0 < usd < 0.01 else f"${usd:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.1f}s" if seconds < 9.95 else f"{seconds:.0f}s"
    minutes, rest = divmod(round(seconds), 60)
    parts = ((minutes, "m"), (rest, "s")) if minutes < 60 else ((minutes // 60, "h"), (minutes % 60, "m"))
    return " ".join(f"{number}{unit}" for number, unit in parts if number)


def model_name(model: str | None) -> str:
    scripted = {"replay": "plays replay.json", "oracle": "applies the solution", "noop": "changes nothing"}
    return f"{model} (scripted: {scripted[model]})" if model in scripted else model or "none"


def age(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{count(int(seconds // length), unit)} ago"
    return "just now"
