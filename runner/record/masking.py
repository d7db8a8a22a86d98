"""Taking granted secrets out of what is stored and what the model sees."""

import json
import re
from collections.abc import Mapping
from typing import Any

_SHORTEST = 6
"""A shorter value is found in ordinary text, and masking it there would only spell it out."""
_SHORTEST_PIECE = 3
_CUT = re.compile(r"\n?\[\.\.\. [^\n\]]{1,200} \.\.\.\]\n?")
_FIELD = re.compile(r"[a-z_]{1,20}")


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
            return {
                key if _FIELD.fullmatch(key) else self.text(key): self._within(item)
                for key, item in value.items()
            }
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
