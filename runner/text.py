"""Text files: reading those that people write, and writing our own."""

from pathlib import Path

from runner.errors import InputError

MAX_BYTES = 2**20


def decode(data: bytes, where: str, limit: int = MAX_BYTES) -> str:
    if len(data) > limit:
        raise InputError(f"{where} is larger than the limit of {limit // 2**20} MiB.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{where} is not UTF-8 (at byte {error.start}). Save it as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{where} holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    try:
        with path.open("rb") as file:
            return decode(file.read(limit + 1), str(path), limit)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def write_whole(path: Path, text: str) -> None:
    """A reader, or a kill, never meets half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}")
    draft.write_text(text, encoding="utf-8", newline="")
    draft.replace(path)
