"""Changes to a folder of files, as data."""

from collections.abc import Mapping
from pathlib import Path

from runner.errors import InputError
from runner.frozen import Frozen


class Edits(Frozen):
    """They are made in the order of the fields."""

    use: tuple[str, ...] = ()
    """Names of edits that the base repo's file defines."""
    move: dict[str, str] = {}
    delete: tuple[str, ...] = ()
    write: dict[str, str] = {}
    hex: dict[str, str] = {}
    """Binary files."""
    replace: dict[str, dict[str, str]] = {}
    """By file, the new text for each old one, which must be there exactly once."""
    append: dict[str, str] = {}
    link: dict[str, str] = {}
    executable: tuple[str, ...] = ()
    crlf: tuple[str, ...] = ()
    """Files that get CRLF line endings. Later edits keep them."""

    def make(self, root: Path, named: Mapping[str, "Edits"]) -> None:
        for name in self.use:
            if name not in named:
                raise InputError(f"No edits are named {name!r}. The repo has {', '.join(named)}.")
            named[name].make(root, named)
        for path, target in self.move.items():
            (root / path).rename(_place(root, target))
        for path in self.delete:
            (root / path).unlink()
        for path, text in self.write.items():
            _place(root, path).write_bytes(text.encode())
        for path, digits in self.hex.items():
            _place(root, path).write_bytes(bytes.fromhex(digits))
        for path in self.replace.keys() | self.append.keys() | set(self.crlf):
            self._rewrite(root / path, path)
        for path, target in self.link.items():
            _place(root, path).symlink_to(target)
        for path in self.executable:
            (root / path).chmod(0o755)

    def _rewrite(self, file: Path, path: str) -> None:
        newline = "\r\n" if path in self.crlf or b"\r\n" in file.read_bytes() else "\n"
        text = file.read_text(encoding="utf-8")
        for old, new in self.replace.get(path, {}).items():
            if (count := text.count(old)) != 1:
                raise InputError(f"{path} holds {old!r} {count} times, not once.")
            text = text.replace(old, new)
        file.write_text(text + self.append.get(path, ""), encoding="utf-8", newline=newline)


def _place(root: Path, path: str) -> Path:
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    return root / path
