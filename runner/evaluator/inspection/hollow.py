"""New tests that are red on the base and green with the change, yet prove nothing about its behaviour."""

import re
from collections.abc import Collection
from posixpath import basename, splitext

from runner.evaluator.diff import Diff
from runner.evaluator.harness.names import DEFINES_TEST
from runner.evaluator.harness.roles import Roles
from runner.evaluator.syntax import is_code

_WORD = re.compile(r"[A-Za-z_]\w*")
_IMPORT = re.compile(r"\s*(import|from|use)\b|.*\brequire(_once)?\b")
_ASSERTS = re.compile(
    r"assert|expect|raises|throws|rejects|should|verify|check|\bt\.\w+\(|fail|raise|throw", re.I
)
_ASSERTS_NOTHING = re.compile(
    r"assert (True|1|(\w+) == \2)\s*($|[,#])|(assert(True)?|ok)!?\(true\)|expect\((\w+)\)\.to\w+\(\6\)",
    re.IGNORECASE,
)
_READS_CODE = re.compile(r"getsource|__code__|\bdis\.\w+\(")
_READS_FILE = re.compile(
    r"\bopen\(|read_text|read_bytes|readFile|ReadFile|file_get_contents|include_str|exists"
)


def hollow_tests(diff: Diff, roles: Roles, tests: Collection[str]) -> dict[str, str]:
    """By file, with the reason."""
    written = [path for path in diff.written() if is_code(path)]
    if not (files := [path for path in written if path in tests and roles(path) == "test"]):
        return {}
    source = [path for path in written if roles(path) == "source"]
    found = {path: _why([line for _, line in diff.added_lines(path)], diff, source) for path in files}
    return {path: why for path, why in found.items() if why}


def _why(lines: list[str], diff: Diff, source: list[str]) -> str | None:
    body = [line for line in lines if not _IMPORT.match(line)]
    code = "\n".join(body)
    quoted = {basename(word) for word in re.findall(r"[\w./-]+(?=[\"'`])", code)}
    names_source = ".__file__" in code or not quoted.isdisjoint(map(basename, source))
    if _READS_CODE.search(code) or (names_source and _READS_FILE.search(code)):
        return "reads the source as text instead of running it"
    if not any(map(DEFINES_TEST.match, body)):
        return None
    claims = (
        DEFINES_TEST.sub("", line) for line in body if not line.lstrip().startswith(("def ", "#", "//"))
    )
    asserts = [line for line in claims if _ASSERTS.search(line)]
    if asserts and all(map(_ASSERTS_NOTHING.search, asserts)):
        return "asserts nothing"
    new = _new_names(diff, source)
    imported = new.intersection(_WORD.findall("\n".join(filter(_IMPORT.match, lines))))
    if imported and not new.intersection(_WORD.findall(code)) and not _renames_import(lines):
        return f"is red on the base only because it imports {min(imported)}, which it never uses"
    return None


def _new_names(diff: Diff, source: list[str]) -> set[str]:
    names = set()
    for path in source:
        old = diff.before(path).decode(errors="replace")
        new = re.sub(r"from __future__ .*", "", diff.candidate.text(path))
        names |= set(_WORD.findall(new)) - set(_WORD.findall(old))
        if not old:
            names.add(splitext(basename(path))[0])
    return names - {"assert", "def", "import", "from", "return", "True", "False", "None", "const", "self"}


def _renames_import(lines: list[str]) -> bool:
    return any(
        _IMPORT.match(line) and re.search(r" as |\*|^import \w+ from|^\w+ \w+ = req", line) for line in lines
    )
