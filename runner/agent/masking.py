"""Making a sandbox's output fit to be seen: no secrets, no terminal escapes, and not too much of it."""

import json
import re
from collections.abc import Mapping
from typing import Any

_SHORTEST = 6
"""A shorter value is found in ordinary text, and masking it there would only spell it out."""
_SHORTEST_PIECE = 3
_CUT = re.compile(r"\n?\[\.\.\. [^\n\]]{1,200} \.\.\.\]\n?")
_ESCAPES = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]"
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]"
)


class Mask:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        names = {
            form: f"[secret {name}]"
            for name, value in secrets.items()
            for form in _forms(value)
            if len(form) >= _SHORTEST
        }
        self._names = dict(sorted(names.items(), key=lambda item: -len(item[0])))
        self._in_json = [json.dumps(form, ensure_ascii=False)[1:-1] for form in names]

    def text(self, text: str) -> str:
        if not self._names:
            return text
        for form, name in self._names.items():
            text = text.replace(form, name)
        pieces, start = [], 0
        for cut in _CUT.finditer(text):
            pieces += [text[start : cut.start()], cut[0]]
            start = cut.end()
        pieces.append(text[start:])
        for at in range(1, len(pieces), 2):
            pieces[at - 1], pieces[at + 1] = self._halves(pieces[at - 1], pieces[at + 1])
        return "".join(pieces)

    def json(self, document: str) -> str:
        """Masks the strings in a JSON document, which stays valid."""
        if not any(form in document for form in self._in_json):
            return document
        return json.dumps(self._within(json.loads(document)), ensure_ascii=False, separators=(",", ":"))

    def _within(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item if key == "type" else self._within(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._within(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def _halves(self, before: str, after: str) -> tuple[str, str]:
        """The text on either side of a cut, which may have gone through a secret."""
        for form, name in self._names.items():
            sizes = range(len(form), _SHORTEST_PIECE - 1, -1)
            if size := next((size for size in sizes if before.endswith(form[:size])), 0):
                before = before[:-size] + name
            if size := next((size for size in sizes if after.startswith(form[-size:])), 0):
                after = name + after[size:]
        return before, after


def _forms(value: str) -> set[str]:
    """As programs print it: plain, quoted, or a line at a time."""
    lines = (line.strip() for line in value.splitlines() if len(line) >= 16)
    return {value, value.strip(), repr(value)[1:-1], json.dumps(value)[1:-1], *lines}


def plain(text: str) -> str:
    """Without escapes, and with only the last state of a line that a progress bar redrew."""
    text = _ESCAPES.sub("", text)
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


def cut(text: str, limit: int, rest: str = "") -> str:
    """Head and tail, at line ends where there are any. `rest` says where the whole can be found."""
    if len(text) <= limit:
        return text
    half = max(limit // 2, 1)
    head, tail = text[:half], text[-half:]
    if (end := head.rfind("\n")) > half // 2:
        head = head[:end]
    if 0 <= (start := tail.find("\n")) < half // 2:
        tail = tail[start + 1 :]
    first, last = head.count("\n") + 1, text.count("\n") - tail.count("\n") + 1
    missing = f"{len(text) - len(head) - len(tail):,} characters cut, between lines {first} and {last}"
    return f"{head}\n[... {missing}{rest and '; ' + rest} ...]\n{tail}"
