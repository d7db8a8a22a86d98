"""Files on the host that a sandbox may have written, or be writing. No link is ever followed."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runner.errors import RunError

MAX_CHANGED_BYTES = 2**30
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class TooLarge(RunError):
    pass


def copy_files(source: Path, paths: Iterable[bytes], target: Path) -> None:
    """Copy those that are files or links. Git checks a path and then opens it, which a process that
    swaps a folder for a link could use to read the host's files; so git is only given these copies."""
    room = MAX_CHANGED_BYTES
    for path in map(os.fsdecode, paths):
        *folders, name = path.split("/")
        with suppress(FileNotFoundError, NotADirectoryError), _beneath(source, folders) as parent:
            about = os.lstat(name, dir_fd=parent)
            if not (stat.S_ISLNK(about.st_mode) or stat.S_ISREG(about.st_mode)):
                continue
            if (room := room - about.st_size) < 0:
                raise TooLarge(f"With {path!r}, the changed files pass the limit of 1 GiB.")
            copy = target / path
            copy.parent.mkdir(parents=True, exist_ok=True)
            if stat.S_ISLNK(about.st_mode):
                copy.symlink_to(os.readlink(name, dir_fd=parent))
            else:
                with os.fdopen(os.open(name, _READ, dir_fd=parent), "rb") as file, copy.open("wb") as out:
                    shutil.copyfileobj(file, out)
                copy.chmod(0o755 if about.st_mode & stat.S_IXUSR else 0o644)


@contextmanager
def _beneath(root: Path, folders: list[str]) -> Iterator[int]:
    parent = os.open(root, _READ | os.O_DIRECTORY)
    try:
        for folder in folders:
            parent, above = os.open(folder, _READ | os.O_DIRECTORY, dir_fd=parent), parent
            os.close(above)
        yield parent
    finally:
        os.close(parent)


def give(folder: Path, owner: tuple[int, int] | None) -> None:
    if owner:
        os.lchown(folder, *owner)
        for parent, folders, files in os.walk(folder):
            for name in folders + files:
                os.lchown(f"{parent}/{name}", *owner)


def unlock(folder: Path) -> None:
    """Make readable what sandboxed code made unreadable. The sandbox must be gone."""
    with suppress(OSError):
        folder.chmod(0o700)
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                unlock(Path(entry))
            elif entry.is_file(follow_symlinks=False):
                Path(entry).chmod(entry.stat().st_mode | stat.S_IRUSR)


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        unlock(folder)
        shutil.rmtree(folder, ignore_errors=True)
