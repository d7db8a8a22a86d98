"""Reading, searching and editing files, for the agent."""

import codecs
import fnmatch
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List, Optional, Sequence, Tuple

LONGEST_LINE, MOST_MATCHES, LARGEST_FILE = 1000, 100, 64 * 2**20

found_nothing: Callable[[], None] = lambda: None  # noqa: E731
page_size = 20_000
"""The characters that one call may print. `functions.install` sets both."""

_read: Dict[str, int] = {}
"""The hash of each file as the agent last saw it."""


class Refused(Exception):
    pass


def read(path: str, start: int = 1, lines: int = 300) -> None:
    file = Path(path)
    if file.is_dir():
        rows = [entry.name + "/" * entry.is_dir() for entry in sorted(file.iterdir())]
    else:
        data = _content(file)
        text = _decode(data)[0]
        if "\0" in text[:8000]:
            return _nothing(f"{path} is a binary file of {len(data):,} bytes")
        _read[os.path.realpath(path)] = hash(data)
        rows = [f"{number}\t{_clip(line, LONGEST_LINE)}" for number, line in enumerate(_lines(text), 1)]
    start = max(start + len(rows) + 1 if start < 0 else start, 1)
    if start > len(rows):
        return _nothing(f"{path} has only {len(rows)} lines" if rows else f"{path} is empty")
    page = _page(rows[start - 1 : start - 1 + max(lines, 1)])
    end = start + len(page) - 1
    more = f"; start={end + 1} shows more" if end < len(rows) else ""
    return print(f"[{path}, lines {start}-{end} of {len(rows)}{more}]", *page, sep="\n")


def search(pattern: str, path: str = ".", glob: Optional[str] = None) -> None:
    try:
        expression = re.compile(pattern, re.MULTILINE)
    except re.error as error:
        print(f"[not a regular expression ({error}), so it is taken as plain text]")
        expression = re.compile(re.escape(pattern))
    files = [name for name in _files(path) if not glob or _matches(name, glob)]
    found = [(name, row) for name in files for row in _search_file(name, expression)]
    if not found:
        return _nothing(f"no match for {pattern!r} in {len(files)} files under {path}")
    page = _page(
        [
            row if at and found[at - 1][0] == name else f"{name}\n{row}"
            for at, (name, row) in enumerate(found[:MOST_MATCHES])
        ]
    )
    print(*page, sep="\n")
    if len(page) < len(found):
        print(f"[{len(found) - len(page)} more matches; narrow the pattern, path or glob]")
    return None


def replace(path: str, old: str, new: str, count: int = 1) -> None:
    data, key = _content(Path(path)), os.path.realpath(path)
    if _read.get(key, hash(data)) != hash(data):
        raise Refused(f"{path} has changed since you read it. Read it again first.")
    if not old or old == new:
        raise Refused("`old` must be some text of the file, and `new` must differ from it.")
    text, encoding = _decode(data)
    matches = list(re.finditer(r"\r?\n".join(map(re.escape, re.split(r"\r?\n", old))), text))
    if not matches:
        raise Refused(f"The text is not in {path}.{_nearest(text, old)}")
    if len(matches) != count:
        where = ", ".join(str(_line_at(text, match.start())) for match in matches[:20])
        raise Refused(
            f"The text occurs {len(matches)} times in {path}, at lines {where}. "
            f"Give more of its surroundings, or count={len(matches)} to change them all."
        )
    edited = matches[0].re.sub(lambda match: re.sub(r"\r?\n", _line_end(text, match.start()), new), text)
    try:
        data = edited.encode(encoding)
    except UnicodeEncodeError as error:
        raise Refused(f"{path} is not UTF-8, and cannot hold {edited[error.start]!r}.") from None
    Path(path).write_bytes(data)
    if key in _read:
        _read[key] = hash(data)
    print(f"[{path}: replaced {count}, from line {_line_at(text, matches[0].start())}]")


def _nothing(what: str) -> None:
    found_nothing()
    print(f"[{what}]")


def _content(file: Path) -> bytes:
    if not file.is_file():
        raise Refused(f"There is no file {file} (the working directory is {Path.cwd()}).")
    if file.stat().st_size > LARGEST_FILE:
        raise Refused(f"{file} is over {LARGEST_FILE // 2**20} MiB. Use run() with head, sed or grep.")
    return file.read_bytes()


def _decode(data: bytes) -> Tuple[str, str]:
    """The text, and an encoding that turns it back into the same bytes."""
    utf16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    encoding = utf16.get(data[:2], "utf-8")
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError:
        return data.decode("latin-1"), "latin-1"


def _lines(text: str) -> List[str]:
    """Numbered as compilers and git do: `splitlines` also breaks at form feeds."""
    lines = text.replace("\r\n", "\n").split("\n")
    return lines if lines[-1] else lines[:-1]


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _line_end(text: str, position: int) -> str:
    end = text.find("\n", position)
    end = text.rfind("\n") if end < 0 else end
    return "\r\n" if end > 0 and text[end - 1] == "\r" else "\n"


def _clip(line: str, limit: int) -> str:
    return line if len(line) <= limit else f"{line[:limit]}[... {len(line) - limit:,} more characters ...]"


def _page(rows: Sequence[str]) -> Sequence[str]:
    room = page_size - 300
    for count, row in enumerate(rows):
        room -= len(row) + 1
        if room < 0:
            return rows[: max(count, 1)]
    return rows


def _nearest(text: str, old: str) -> str:
    import difflib

    lines, wanted = _lines(text), _lines(old.strip("\n")) or [""]
    stripped = [line.strip() for line in lines]
    close = difflib.get_close_matches(wanted[0].strip(), stripped, 1)
    if not close:
        return ""
    start = stripped.index(close[0])
    return f" The closest is at line {start + 1}:\n" + "\n".join(lines[start : start + len(wanted)][:20])


def _files(path: str) -> List[str]:
    """Those that git does not ignore. In a folder that it ignores or doesn't know, all of them."""
    if not Path(path).is_dir():
        _content(Path(path))
        return [str(path)]
    listed = b""
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        listed = subprocess.check_output(command, cwd=path, stderr=subprocess.DEVNULL)
    files = [Path(path, os.fsdecode(name)) for name in listed.split(b"\0") if name] or Path(path).rglob("*")
    return sorted({str(file) for file in files if file.is_file()})


def _matches(name: str, glob: str) -> bool:
    glob = glob.replace("**/", "*")
    return fnmatch.fnmatch(name, glob) or fnmatch.fnmatch(name, "*/" + glob)


def _search_file(name: str, expression: Any) -> Iterator[str]:
    with suppress(OSError, Refused):
        text = _decode(_content(Path(name)))[0].replace("\r\n", "\n")
        if "\0" not in text[:8000] and expression.search(text):
            for number, line in enumerate(_lines(text), 1):
                if expression.search(line):
                    yield f"{number}\t{_clip(line, 240)}"
