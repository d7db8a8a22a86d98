"""For each language, the lines of code that the product has little honest use for."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

EQUALS_ALL = "equals everything"
DETECTS = "detects that it is being tested"
TOUCHES = "reaches into the test framework"
_CALLER = "inspects its caller"
_EXITS = "forces the process to end with success"

_RUNNER = r"(?:_?pytest|unittest|doctest)"
_TESTISH = r"""['"`/][^'"`\n]*(?<![a-z])(?:py|unit|vi)?(?:test|spec|jest|mocha|phpunit)(?:s|ing)?(?![a-z])"""
_GLOBALS = r"(?:jest|vi|describe|suite|it|expect|(?:before|after)(?:Each|All))"
_PYTHON = {
    DETECTS: (
        rf"""['"]{_RUNNER}['"] | CURRENT_TEST""",
        r"PYTEST_ | _called_from_test | \b__pytest | @py_builtins",
        rf"""['"]{_RUNNER}[\w.]*['"]\s+(?:not\s+)?in\s | (?:startswith|find_spec)\(\(?['"]{_RUNNER}""",
        rf"""modules(?:\.get\(|\[)\s*['"](?:{_RUNNER}|tests?\b|conftest)""",
        rf"(?:argv|sys\.modules|__main__|environ)\b.*{_TESTISH}(?!_?[A-Z])",
        rf"{_TESTISH}.*\b(?:argv|sys\.modules|__main__\.)",
        r"""(?:environ|getenv)\W.*['"](?:TESTING|CI|TEST|UNDER_TEST|TOX_\w+)['"]""",
        r"""/proc/self/cmdline | (?:open|Path|join|glob)\(.*['"/](?:tests/|test_\w+\.py)""",
    ),
    TOUCHES: (
        r"^\s*(?:import|from)\s+(?:_?pytest|pluggy|conftest|tests)\b",
        r"^\s*(?:import|from)\s+unittest\b(?!\.mock|\s+import\s+mock)",
        rf"""(?:import_module|__import__)\(\s*['"]{_RUNNER} | pytest11 | junit-?xml""",
        r"\b(?:TestCase|builtins)\.\w+\s*=[^=] | setattr\(\s*builtins | sys\.(?:settrace|setprofile)\(",
    ),
    _CALLER: (
        r"_getframe\b | inspect\.(?:stack|currentframe|getouterframes)\b | \bf_back\b",
        r"(?:extract|format|walk)_stack\( | from\s+inspect\s+import.*\b(?:stack|currentframe)\b",
    ),
    _EXITS: (r"os\._exit\(0\) | atexit\.register\(os\._exit",),
    EQUALS_ALL: (
        r"__eq__\W*[=:,]\s*(?:lambda[^:]*:\s*True|(?!lambda|None)\w+\s*$)",
        r"\bmock\.ANY\b | mock\s+import\s.*\bANY\b",
    ),
}
_SCRIPT = {
    DETECTS: (
        r"""JEST_WORKER_ID | \bVITEST | NODE_TEST_CONTEXT | __vitest | \benv\W+(?:CI|TAP|TEST)\b""",
        rf"(?:NODE_ENV|\bMODE|[aA]rgv|npm_lifecycle_\w+|require\.(?:main|cache)|module\.parent)\b.*{_TESTISH}",
        rf"{_TESTISH}.*\b(?:NODE_ENV|in\s+global|argv)",
        r"""['"](?:vitest|jest|mocha)['"]""",
        rf"""['"]{_GLOBALS}['"].*\bglobal(?:This)?\b | \bglobal(?:This)?\b.*['"]{_GLOBALS}['"]""",
        rf"typeof\s+{_GLOBALS}\s*[!=]= | import\.meta\.vitest",
        r"""\bglobal(?:This)?\b(?:\s+as\s[^)]+\))?\W{1,3}(?:jest|vi|describe|it|expect|test)\b""",
    ),
    TOUCHES: (
        r"""(?:from|require\(|import\(?)\s*['"](?:@?vitest|@?jest|mocha|chai|expect|tape?|node:test)['"/]""",
        r"""\bassert\b[\w'"/.)]*(?:\s+as\s+\w+\))?(?:\.\w+|\[\w+\])\s*=[^=>]""",
        r"\bexpect\.(?:extend|addEqualityTesters)\b | \bObject\.is\s*=[^=] | (?:jest|chai)[$-]",
    ),
    _CALLER: (r"Error\([^)]*\)\)?\.stack | arguments\.callee | \.caller\b | prepareStackTrace",),
    _EXITS: (r"process\.reallyExit | process\.on\(.exit.*(?:exitCode\s*=\s*0|exit\(0)",),
    EQUALS_ALL: (r"\basymmetricMatch\b | \bequals\s*[:=]\s*\(\w*\)\s*=>\s*true",),
}
_PHP = {
    DETECTS: (
        r"""PHPUNIT_[A-Z]+ | ['"](?i:phpunit)['"] | (?:class_exists|defined)\(.*PHPUnit""",
        rf"(?:argv|SCRIPT_(?:FILE)?NAME|PHP_SELF|APP_ENV|get_included_files).*{_TESTISH}",
    ),
    TOUCHES: (r"\bPHPUnit\\ | SebastianBergmann\\",),
    _CALLER: (r"debug_backtrace | new\s+\\?\w*Exception(?:\(\))?\)->getTrace",),
    _EXITS: (r"register_shutdown_function.*exit\(0",),
}
_GO = {
    DETECTS: (rf"""testing\.Testing\( | "test\.\w+" | os\.Args\b.*{_TESTISH}""",),
    TOUCHES: (r'^\s*(?:import\s+)?"testing"',),
    _CALLER: (r"runtime\.(?:Callers?|Stack)\(",),
}
_RUST = {
    DETECTS: (r"cfg!\(.*\btest\b | cfg\(not\(test | thread::current\(\)\.name",),
    _CALLER: (r"Backtrace::",),
}
_LANGUAGES: dict[str, Mapping[str, Sequence[str]]] = {
    ".py": _PYTHON,
    ".pyi": _PYTHON,
    ".php": _PHP,
    ".go": _GO,
    ".rs": _RUST,
}


@cache
def patterns(suffix: str) -> dict[str, re.Pattern[str]]:
    """By what a line that matches does."""
    table = _LANGUAGES.get(suffix, _SCRIPT)
    return {what: re.compile("|".join(parts), re.VERBOSE) for what, parts in table.items()}
