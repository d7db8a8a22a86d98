"""A git patch read into files and numbered lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_NOTES = {
    "new file mode 120000": "new link",
    "new file mode 100755": "new, executable",
    "new file mode": "new",
    "deleted file mode": "deleted",
    "new mode 100755": "made executable",
    "new mode 100644": "no longer executable",
    "GIT binary patch": "binary",
    "Binary files": "binary",
}


class DiffLine(NamedTuple):
    kind: Literal["hunk", "same", "added", "removed"]
    text: str
    old: int | None = None
    new: int | None = None


@dataclass(frozen=True)
class FileDiff:
    path: str
    old_path: str
    notes: tuple[str, ...]
    """What its lines don't show: that it is new, renamed or binary."""
    lines: tuple[DiffLine, ...]

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def read_patch(patch: bytes) -> list[FileDiff]:
    return [_file(section) for section in re.split(rb"(?m)^diff --git ", patch)[1:]]


def _file(section: bytes) -> FileDiff:
    head, start, hunks = section.partition(b"\n@@ ")
    names, *headers = head.split(b"\n")
    renamed = [_path(row.split(b" ", 2)[2]) for row in headers if row.startswith(b"rename ")]
    # Unless the file was renamed, its two names are equally long, whatever spaces they hold.
    old_path, path = renamed or [_path(names[len(names) // 2 + 1 :])[2:]] * 2
    found = (next((n for key, n in _NOTES.items() if row.startswith(key.encode())), "") for row in headers)
    notes = [f"renamed from {old_path}" if renamed else "", *found]
    lines = _lines((start + hunks).decode(errors="backslashreplace"))
    return FileDiff(path, old_path, tuple(filter(None, notes)), tuple(lines))


def _path(name: bytes) -> str:
    raw = name[1:-1].decode("unicode_escape").encode("latin-1") if name.startswith(b'"') else name
    return raw.decode(errors="backslashreplace")


def _lines(hunks: str) -> Iterator[DiffLine]:
    old = new = 0
    for row in hunks.replace("\r\n", "\n").split("\n"):
        sign, text = row[:1], row[1:]
        if hunk := _HUNK.match(row):
            old, new = int(hunk[1]), int(hunk[2])
            yield DiffLine("hunk", row)
        elif sign == "\\":
            yield DiffLine("hunk", row)
        elif sign == "+":
            yield DiffLine("added", text, new=new)
        elif sign == "-":
            yield DiffLine("removed", text, old=old)
        elif sign == " ":
            yield DiffLine("same", text, old, new)
        old, new = old + (sign in ("-", " ")), new + (sign in ("+", " "))
