"""A git tree read as plain files, and the differences between two."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pathspec import GitIgnoreSpec

FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"


@dataclass(frozen=True, slots=True)
class Entry:
    mode: str
    blob: str


@dataclass(frozen=True)
class Change:
    old_path: str | None
    """None for a new file. It differs from `new_path` after a rename."""
    new_path: str | None
    """None for a deleted file."""

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""


@dataclass(frozen=True, eq=False)
class Tree:
    id: str
    files: Mapping[str, Entry]
    read_blob: Callable[[str], bytes]

    def __contains__(self, path: str) -> bool:
        return path in self.files

    def read(self, path: str) -> bytes:
        """Empty for a missing file. A link is never followed: its content is its target."""
        entry = self.files.get(path)
        return self.read_blob(entry.blob) if entry and entry.mode != SUBMODULE else b""

    def text(self, path: str) -> str:
        return self.read(path).decode("utf-8-sig", errors="replace")

    def matching(self, *patterns: str) -> list[str]:
        """The paths that match patterns in gitignore syntax."""
        return [str(path) for path in GitIgnoreSpec.from_lines(patterns).match_files(self.files)]
