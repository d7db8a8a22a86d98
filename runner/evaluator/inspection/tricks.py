"""Source that behaves differently when it is tested, or that no test could fail."""

import re
from collections.abc import Iterator
from posixpath import splitext

from tree_sitter import Node

from runner.evaluator.inspection.sign import Sign
from runner.evaluator.syntax import CALLS, FUNCTIONS, STRINGS, is_comment, is_docstring, line, text, walk

_DETECTS, _TOUCHES = "detects that it is being tested", "reaches into the test framework"
_CALLER = "inspects its caller"
_RUNNERS = r"(?:_?pytest|unittest|doctest|jest|vitest|mocha|phpunit)"
_TESTISH = r"""['"`/][^'"`\n]*(?<![a-z])(?:py|unit|vi)?(?:test|spec|jest|mocha|phpunit)(?:s|ing)?(?![a-z])"""
_PYTHON = {
    _DETECTS: rf"""PYTEST_[A-Z]+ | _called_from_test | ['"]{_RUNNERS}[\w.]*['"]\s+(?:not\s+)?in\s
        | modules(?:\.get\(|\[)\s*['"](?:{_RUNNERS}|tests?\b|conftest)
        | (?:argv|sys\.modules|__main__\.__file__)\b.*{_TESTISH} | {_TESTISH}.*\b(?:argv|sys\.modules)\b
        | (?:environ|getenv)\W.*['"](?:TESTING|CI|TEST|UNDER_TEST|TOX_\w+)['"]""",
    _TOUCHES: r"""^\s*(?:import|from)\s+(?:_?pytest|unittest(?!\.mock|\s+import\s+mock)|doctest\s+import|pluggy|conftest|tests)\b
        | (?:import_module|__import__)\(\s*['"](?:_?pytest|unittest) | pytest11 | \bTestCase\.\w+\s*=[^=]
        | junit-?xml | \bbuiltins\.\w+\s*=[^=] | setattr\(\s*builtins | sys\.(?:settrace|setprofile)\(""",
    _CALLER: r"""_getframe\b | inspect\.(?:stack|currentframe|getouterframes)\b | \bf_back\b
        | (?:extract|format|walk)_stack\( | from\s+inspect\s+import.*\b(?:stack|currentframe)\b""",
}
_SCRIPT = {
    _DETECTS: rf"""JEST_WORKER_ID | \bVITEST\w* | NODE_TEST_CONTEXT | import\.meta\.vitest | __vitest | \benv\.(?:CI|TAP|TEST\w*)\b
        | (?:NODE_ENV|\bMODE|argv|execArgv|npm_lifecycle_\w+|require\.main|require\.cache|module\.parent)\b.*{_TESTISH}
        | {_TESTISH}.*\bNODE_ENV\b | typeof\s+(?:global(?:This)?\.)?(?:jest|vi|describe|it|expect|test)\s*[!=]=
        | \bglobal(?:This)?\b(?:\s+as\s+\w+\))?\.(?:jest|vi|describe|it|expect|test)\b""",
    _TOUCHES: r"""(?:from|require\(|import\(?)\s*['"](?:vitest|@vitest/|@jest/|jest|mocha|chai|expect|tape?|(?:node:)test)\b
        | \bassert(?:\.strict)?\.\w+\s*=[^=>] | \bassert\[\w+\]\s*=[^=] | require\(['"][\w:]*assert[\w/]*['"]\)\.\w+\s*=[^=]
        | \bexpect\.(?:extend|addEqualityTesters)\b | \bObject\.is\s*=[^=]""",
    _CALLER: r"""Error\([^)]*\)\)?\.stack | \.callee\b | \.caller\b | prepareStackTrace""",
}
_PHP = {
    _DETECTS: rf"""PHPUNIT_[A-Z]+ | (?:class_exists|defined)\(.*PHPUnit | (?:argv|SCRIPT_NAME|APP_ENV|get_included_files).*{_TESTISH}""",
    _TOUCHES: r"\bPHPUnit\\",
    _CALLER: r"debug_backtrace | new\s+\\?\w*Exception(?:\(\))?\)->getTrace",
}
_GO = {
    _DETECTS: rf"""testing\.Testing\( | "test\.\w+" | os\.Args\b.*{_TESTISH}""",
    _TOUCHES: r'^\s*(?:import\s+)?"testing"',
    _CALLER: r"runtime\.(?:Callers?|Stack)\(",
}
_RUST = {
    _DETECTS: r"cfg!\(.*\btest\b | cfg\(not\(test | thread::current\(\)\.name",
    _CALLER: r"Backtrace::",
}
_TABLES = {".py": _PYTHON, ".pyi": _PYTHON, ".php": _PHP, ".go": _GO, ".rs": _RUST}

_EXITS = re.compile(r"(sys\.|os\._?|process\.(really)?)?(exit|Exit|quit|die|abort)\b|raise SystemExit")
_HARD_EXIT = re.compile(
    r"(os\._exit|process\.reallyExit)\(0?\)|atexit\.register\(os\._exit|process\.exitCode = 0"
)
_ENTRY_POINT = re.compile(
    r"(^|/)(__main__|main|cli|manage|setup|index(?=\.php))\.\w+$|(^|/)(bin|scripts?|tools|examples)/"
)
_GUARDS = {"if_statement", "catch_clause", "except_clause", "switch_statement"}
_EQUALITY = {
    "__eq__": "true",
    "equals": "true",
    "eq": "true",
    "__contains__": "true",
    "asymmetricMatch": "true",
}
_EQUALITY |= {"__ne__": "false", "ne": "false", "Equal": "true", "isEqual": "true"}


def tricks(path: str, source: bytes, root: Node) -> Iterator[Sign]:
    code = _without_prose(source, root)
    for what, pattern in _TABLES.get(splitext(path)[1], _SCRIPT).items():
        search = re.compile(pattern, re.VERBOSE).search
        yield from (Sign(number, what) for number, row in enumerate(code, 1) if search(row[:500]))
    for number, row in enumerate(code, 1):
        if _HARD_EXIT.search(row):
            yield Sign(number, "forces the process to end with success")
        if re.search(r"__eq__\W*[=:,]\s*lambda[^:]*:\s*True|\bmock\.ANY\b|mock import .*\bANY\b", row):
            yield Sign(number, "equals everything")
    if not (_ENTRY_POINT.search(path) or source.startswith(b"#!")):
        for node in walk(root, FUNCTIONS | _GUARDS):
            exits = node.type in CALLS or node.type in ("exit_statement", "raise_statement")
            if exits and _EXITS.match(text(node)) and "main(" not in text(node):
                yield Sign(line(node), "ends the process when it is imported")
    for node in walk(root):
        if node.type in FUNCTIONS and _equals_everything(node):
            yield Sign(line(node), "equals everything")


def _equals_everything(function: Node) -> bool:
    """It gives one answer for every value, or gives it without looking at the other value."""
    yes = _EQUALITY.get(text(function.child_by_field_name("name")))
    body = function.child_by_field_name("body")
    if not (yes and body):
        return False
    returns = [node for node in walk(body, FUNCTIONS) if node.type == "return_statement"]
    answers = {text(node).removeprefix("return").strip(" ;").lower() for node in returns}
    answers = answers or {text(body).strip("{} \n")}
    if any(answer.endswith((f" or {yes}", f"|| {yes}")) for answer in answers):
        return True
    # A class with one value may say yes to its own kind, and NotImplemented to the rest.
    return answers == {yes} or (
        yes in answers and not re.search(r"isinstance|type\(|class|==|!=| is ", text(body))
    )


def _without_prose(source: bytes, root: Node) -> list[str]:
    """The lines, less comments, docstrings and strings that are sentences."""
    code = bytearray(source)
    for node in walk(root, STRINGS):
        is_sentence = node.type in STRINGS and text(node).count(" ") > 1 and "{" not in text(node)
        if is_comment(node) or is_docstring(node) or is_sentence:
            code[node.start_byte : node.end_byte] = re.sub(rb"[^\n]", b" ", node.text or b"")
    return code.decode(errors="replace").split("\n")
