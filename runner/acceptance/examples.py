"""Reading a derived test file: which of its tests holds each of the user's examples."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.acceptance.consulting import Unusable

_TOKEN = re.compile(
    r"""(?P<remark>\#.*|(?<![\w)][ ])//.*|/\*[\s\S]*?\*/|\"\"\"[\s\S]*?\"\"\")
      | (?P<quote>["'])(?P<text>(?:\\.|(?!(?P=quote)).)*)(?P=quote)
      | (?P<number>(?:(?<![\w)])-)?\b\d[\d_]*(?:\.\d+)?)
      | (?P<word>[^\W\d]\w*)""",
    re.VERBOSE,
)
_CONSTANTS = {"true": "true", "false": "false", "none": "null", "null": "null"}
_TEST = re.compile(
    r"^[ \t]*(?:(?:async )?def (test\w*)"
    r"|(?:(?:public )?function (?=test)|(?:#\[[\w\\]*\bTest\]|[/* ]+@test\b)[^{]*?function )(\w+)"
    r"|(?:it|test)(?:\.\w+)*?(?:\.(?:each|for)\b[\s\S]*?[)`])?\(\s*([\"'`])(.*?)\3)",
    re.MULTILINE,
)
_DECORATOR = re.compile(r"^[ \t]*@\w", re.MULTILINE)
_ASSERTION = re.compile(
    r"\b(?:assert[\w.]*|expect(?:Exception\w*|\.soft)?|raises|t\.\w+)(?![.\w])"
    r"(?![ (]*(?:[Tt]rue|1)[ ,]*(?:$|[);]))",
    re.MULTILINE,
)
_DENIAL = re.compile(r"!=|\bnot\b|\b(?:assert|t\.)?(?:Is|is)?[nN]ot[A-Z]|\bassertFalse\b|\( *!")
_STRUCTURE = re.compile(r"(?P<opens>[(\[{])|(?P<closes>[)\]}])|(?P<ends>;|(?<!\\)\n(?!\s*\.)|\Z)")
_TABLE = re.compile(
    r"\b(parametrize|subTest|[dD]ataProvider)\b|\.(each|for)\b|\bfor\b.* (in|of) [A-Z_]{2,}\b"
)
_YIELDS = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|(→|\s(?:->|=>|==|returns|gives|devuelve|da)\s)""")
_PROPERTY = re.compile(r"@(hypothesis\.)?given\b|\bfc\.(async)?[pP]roperty\b|\bmt_srand\b")


@dataclass(frozen=True)
class DerivedTest:
    name: str
    examples: tuple[str, ...]
    """The user's examples that it holds. With none, the case is the model's own."""


def read_tests(source: str, examples: Sequence[str], properties: Sequence[str]) -> list[DerivedTest]:
    """Refuses a file that drops an example or a property, or has a test that asserts nothing."""
    bodies = list(_tests(source))
    if not bodies:
        raise Unusable("it holds no test.")
    for name, body in bodies:
        if not any(_assertions(body)):
            raise Unusable(f"{name} asserts nothing.")
    # A test that is driven by a table holds the table's rows, wherever in the file that stands.
    denied = any(_TABLE.search(body) and not any(_assertions(_affirmed(body))) for _, body in bodies)
    rows = [it for it in examples if _holds(source, it)] if _TABLE.search(source) and not denied else []
    tests = [DerivedTest(name, tuple(e for e in examples if _holds(body, e))) for name, body in bodies]
    if unclaimed := tuple(row for row in rows if not any(row in test.examples for test in tests)):
        tests.append(DerivedTest("the table of cases", unclaimed))
    for example in examples:
        if checkable(example) and not any(example in test.examples for test in tests):
            raise Unusable(f"no test holds the example {example} with exactly its values.")
    if len(_PROPERTY.findall(source)) < len(properties):
        raise Unusable(f"it needs a property test for each of the {len(properties)} properties.")
    return tests


def checkable(example: str) -> bool:
    """An example in prose has no values for code to look for."""
    return any(map(_values, _parts(example)))


def _tests(source: str) -> Iterator[tuple[str, str]]:
    """Each test's name and text, with the decorators that give its parameters."""
    heads = list(_TEST.finditer(source))
    decorators = (
        _DECORATOR.search(source, a.end() if a else 0, b.start())
        for a, b in zip([None, *heads], heads, strict=False)
    )
    starts = [(decorator or head).start() for decorator, head in zip(decorators, heads, strict=True)]
    for head, start, end in zip(heads, starts, [*starts[1:], len(source)], strict=False):
        yield head[1] or head[2] or head[4], source[start : head.start()] + source[head.end() : end]


def _code(text: str) -> str:
    """With blanks in place of its remarks and strings."""
    return _TOKEN.sub(
        lambda token: " " * len(token[0]) if token["remark"] or token["quote"] else token[0], text
    )


def _assertions(text: str) -> Iterator[slice]:
    """Each to the end of its statement."""
    code = _code(text)
    for assertion in _ASSERTION.finditer(code):
        depth = 0
        for mark in _STRUCTURE.finditer(code, assertion.start()):
            depth += bool(mark["opens"]) - bool(mark["closes"])
            if depth < 0 or (mark["ends"] is not None and depth == 0):
                break
        yield slice(assertion.start(), mark.start())


def _affirmed(text: str) -> str:
    """Without the assertions that say what is not so."""
    code = _code(text)
    for span in _assertions(text):
        if _DENIAL.search(code[span]):
            text = text[: span.start] + " " * (span.stop - span.start) + text[span.stop :]
    return text


def _parts(example: str) -> list[str]:
    """Its pieces of code. The last is what it expects."""
    text = example.strip("`") if re.fullmatch(r"`+[^`]+`+", example) else example
    arrow = next((found for found in _YIELDS.finditer(text) if found[1]), None)
    sides = (text[: arrow.start()], text[arrow.end() :]) if arrow else (text,)
    return [part for side in sides for part in re.findall(r"`+([^`]+)`+", side) or [_as_code(side)]]


def _as_code(text: str) -> str:
    """Without backticks, only a call or plain values are taken for code."""
    words = {token["word"].lower() for token in _TOKEN.finditer(text) if token["word"]}
    is_call = "\n" not in text and re.match(r"\s*[\w.$:>-]+\(", text)
    return text if is_call or words <= _CONSTANTS.keys() else ""


def _values(code: str) -> list[object]:
    found: list[object] = []
    for token in _TOKEN.finditer(code):
        if token["quote"]:
            text = token["text"].replace(f"\\{token['quote']}", token["quote"])
            found.append(float(text) if re.fullmatch(r"-?\d+(\.\d+)?", text) else text)  # Decimal("3.33")
        elif token["number"]:
            found.append(float(token["number"].replace("_", "")))
        elif constant := _CONSTANTS.get((token["word"] or "").lower()):
            found.append((constant,))
    return found


def _holds(body: str, example: str) -> bool:
    """The example's values stand together in the test, with the expected one last or first."""
    parts = _parts(example)
    if not _DENIAL.search(_code(" ".join(parts))):
        body = _affirmed(body)
    given, expected = [value for part in parts[:-1] for value in _values(part)], _values(parts[-1])
    names = re.findall(r"(\w+)\(|(\w+(?:Error|Exception))", " ".join(parts))
    if not checkable(example) or not all((called or raised) in body for called, raised in names):
        return False
    values = _values(body) if any(_assertions(body)) else []
    orders = (given + expected, expected + given)
    return any(values[at : at + len(order)] == order for order in orders for at in range(len(values)))
