"""The source files that a change wrote, marked so that they say which changed lines run."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from runner.evaluator.strength import javascript, python
from runner.evaluator.strength.marked import Marked
from runner.workspace.store import Store
from runner.workspace.tree import EXECUTABLE, FILE, Entry, Tree

Language = Literal["python", "javascript"]
MAX_FILES = 200
MAX_BYTES = 2**20
_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_NOT_PRODUCT = re.compile(r"(?:^|/)(?:setup\.py|docs?/.*|[^/]*\.d\.[cm]?ts)$")


@dataclass(frozen=True)
class Source:
    path: str
    language: Language
    changed: frozenset[int] = frozenset()
    marked: Marked | None = None
    """None when it cannot be parsed, or is past a limit."""


def changed_sources(
    store: Store, start: Tree, tree: Tree, is_source: Callable[[str], bool]
) -> Iterator[Source]:
    """Without those in which no statement changed."""
    changes = [
        change
        for change in store.changes(start.id, tree.id)
        if change.new_path
        and change.path.endswith(python.SUFFIXES + javascript.SUFFIXES)
        and tree.files[change.path].mode in (FILE, EXECUTABLE)
        and not _NOT_PRODUCT.search(change.path)
        and is_source(change.path)
    ]
    for index, change in enumerate(changes):
        path, content = change.path, tree.read(change.path)
        language: Language = "python" if path.endswith(python.SUFFIXES) else "javascript"
        source = Source(path, language)
        if index < MAX_FILES and len(content) <= MAX_BYTES:
            lines = _written_lines(store, start.files.get(change.old_path or ""), tree.files[path])
            mark = python.marked if language == "python" else javascript.marked
            with suppress(RecursionError):
                source = Source(path, language, lines, mark(path, content, lines, str(index)))
        if not source.marked or source.marked.lines:
            yield source


def _written_lines(store: Store, old: Entry | None, new: Entry) -> frozenset[int]:
    patch = store.git("diff", "--unified=0", "--text", (old or store.blob(b"")).blob, new.blob)
    hunks = ((int(first), int(count or 1)) for first, count in _HUNK.findall(patch))
    return frozenset(line for first, count in hunks for line in range(first, first + count))
