"""The change under judgement: two trees, and the files in which they differ."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from posixpath import basename

from runner.workspace.tree import Change, Tree


@dataclass(frozen=True)
class Diff:
    base: Tree
    candidate: Tree
    changes: Sequence[Change]

    @cached_property
    def paths(self) -> frozenset[str]:
        """Both names of a renamed file are here."""
        return frozenset(path for it in self.changes for path in (it.old_path, it.new_path) if path)

    @cached_property
    def renames(self) -> dict[str, str]:
        """New names by old. A file that moved and changed too much for git to notice is known by its name."""
        gone = {basename(it.path): it.path for it in self.changes if not it.new_path}
        moved = {gone.get(basename(it.path)): it.path for it in self.changes if not it.old_path}
        moved |= {it.old_path: it.path for it in self.changes if it.new_path}
        return {old: new for old, new in moved.items() if old and old != new}

    @cached_property
    def _old_names(self) -> dict[str, str]:
        return {new: old for old, new in self.renames.items()}

    def before(self, path: str) -> bytes:
        """What the candidate's file held on the base, under whatever name."""
        return self.base.read(self._old_names.get(path, path))

    def written(self) -> list[str]:
        return [it.new_path for it in self.changes if it.new_path]

    def added_lines(self, path: str) -> Iterator[tuple[int, str]]:
        """With their numbers. A line that only moved within the file is not among them."""
        old = Counter(line.strip() for line in self.before(path).split(b"\n"))
        for number, line in enumerate(self.candidate.read(path).split(b"\n"), 1):
            old[line.strip()] -= 1
            if old[line.strip()] < 0:
                yield number, line.decode(errors="replace")
