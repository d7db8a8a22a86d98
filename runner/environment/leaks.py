"""Runs in set-up's sandbox, on Python 3.6 or later, to find a secret in what would be kept.
It is Python because an image's `find` and `grep` may lack the options for this."""

# These two are loaded already, so no file of the repo can stand in for them as it could for pathlib.
# ruff: noqa: PTH116, PTH118, PTH123
import os
import stat

_PIECE = 2**20


def first_leak(secrets: "list[bytes]", stamp: str, dropped: "tuple[str, ...]") -> str:
    """A file that holds one, among those that changed since `stamp` did. One that cannot be read raises."""
    since = os.stat(stamp).st_ctime_ns
    for parent, folders, names in os.walk("/"):
        folders[:] = [name for name in folders if os.path.join(parent, name) not in dropped]
        for path in (os.path.join(parent, name) for name in names):
            try:
                about = os.lstat(path)
            except OSError:  # In a folder of the system's that is closed to this user.
                continue
            if stat.S_ISREG(about.st_mode) and about.st_ctime_ns >= since and _holds(path, secrets):
                return path
    return ""


def _holds(path: str, secrets: "list[bytes]") -> bool:
    overlap, text = max(map(len, secrets)), b""
    with open(path, "rb") as file:
        for piece in iter(lambda: file.read(_PIECE), b""):
            text = text[-overlap:] + piece
            if any(secret in text for secret in secrets):
                return True
    return False
