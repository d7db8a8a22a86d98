"""The literals in a syntax tree, in a form that is the same in every language."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import starmap

from tree_sitter import Node

from runner.evaluator.syntax import (
    CALLS,
    FUNCTIONS,
    STRINGS,
    children,
    is_code,
    is_docstring,
    parse,
    text,
    walk,
)

Value = str | float
Values = frozenset[Value]
Names = Mapping[str, Node]

LISTS = {"tuple", "list", "set", "array", "array_creation_expression", "expression_list", "tuple_expression"}
TABLES = {"dictionary", "object", "array_creation_expression", "literal_value", "array"}
_NUMBERS = {"integer", "float", "number", "int_literal", "float_literal", "integer_literal"}
_KEYWORDS = re.compile(r"true|false|none|null|nil|undefined", re.IGNORECASE)
_ASSIGNMENTS = {"assignment", "assignment_expression", "variable_declarator", "const_element", "const_spec"}
_RAISES = {"raise_statement", "throw_statement", "throw_expression"}
_JOINED_NUMBERS = re.compile(r"\W*\d+(\.\d+)?([^\w.]+\d+(\.\d+)?)+\W*")
_ARITHMETIC = {"binary_operator", "binary_expression"}
_UNIT = re.compile(r"[A-Z][A-Z_]+|60|3600|1024|1_?000")
_MAX_DEPTH, _MAX_ROW_BYTES = 12, 400


class Examples:
    """The literals that stand together in one test, or in one row of a table of cases."""

    def __init__(self, tests: Iterable[tuple[str, bytes]]) -> None:
        """`tests` are files, each with its path and content."""
        self._holding: dict[Value, list[Values]] = defaultdict(list)
        for group in frozenset().union(*starmap(_groups_in, tests)):
            for value in group:
                self._holding[value].append(group)

    def together(self, values: Values) -> bool:
        rarest = min((self._holding.get(value, []) for value in values), key=len, default=[])
        return any(values <= group for group in rarest)


def constant(node: Node, names: Names, depth: int = 0) -> Values | None:
    """The literals that make up an expression, or a block's last statement. None if it computes anything."""
    if (value := _literal(node)) is not None:
        return value
    if depth > _MAX_DEPTH or node.type in STRINGS | _RAISES:
        return None
    if not (parts := children(node)) or node.type == "variable_name":
        if text(node) in names:
            return constant(names[text(node)], names, depth + 1)
        return frozenset() if node.type in LISTS | TABLES or _KEYWORDS.fullmatch(text(node)) else None
    if node.type in CALLS:
        callee = text(node).removeprefix("new ").partition("(")[0].rpartition(".")[2]
        wraps = callee[:1].isupper() or callee in ("list", "tuple", "float")  # Such as Decimal("3.33").
        return constant(parts[-1], names, depth + 1) if wraps else None
    if node.type in {*_ASSIGNMENTS, "pair"} or node.type.endswith(("block", "compound_statement")):
        parts = parts[-1:]
    if node.type in _ARITHMETIC:  # In `22 * HOUR + 30`, the values are 22 and 30.
        parts = [part for part in parts if not _UNIT.fullmatch(text(part))] or parts
    values = [constant(part, names, depth + 1) for part in parts]
    return None if None in values else frozenset().union(*filter(None, values))


def named_values(root: Node) -> Names:
    """The names that are assigned only once."""
    found = [children(it) for it in walk(root) if it.type in _ASSIGNMENTS and it.named_child_count > 1]
    counts = Counter(text(parts[0]) for parts in found)
    return {text(parts[0]): parts[-1] for parts in found if counts[text(parts[0])] == 1}


def literals(node: Node, closed: Iterable[str] = ()) -> Values:
    return frozenset().union(*filter(None, map(_literal, walk(node, STRINGS.union(closed)))))


@lru_cache(maxsize=256)
def _groups_in(path: str, source: bytes) -> frozenset[Values]:
    return frozenset(_groups(parse(path, source)) if is_code(path) else _rows(source))


def _rows(data: bytes) -> Iterator[Values]:
    """In a file of test data, each line is a case."""
    for row in data.decode(errors="replace").splitlines():
        if len(row) < _MAX_ROW_BYTES:
            fields = [row, *re.split(r"[,;|\t]|: ", row), *re.findall(r"\d+(?:\.\d+)?", row)]
            yield frozenset().union(*(_read(field.strip()) for field in fields))


def _groups(root: Node) -> Iterator[Values]:
    for node in walk(root):
        if node.type in FUNCTIONS and (body := node.child_by_field_name("body")):
            yield frozenset().union(*(literals(part, FUNCTIONS) for part in body.named_children))
        elif is_docstring(node):
            for example in re.findall(r">>>.*\n.*", text(node)):
                yield frozenset().union(*map(_read, re.findall(r"""['"][^'"]*['"]|\d[\d.]*""", example)))
        elif node.type in LISTS or node.type in TABLES or node.type in CALLS or "assert" in node.type:
            yield literals(node) if node.end_byte - node.start_byte < _MAX_ROW_BYTES else frozenset()


def _literal(node: Node) -> Values | None:
    if node.type in STRINGS and any(re.search("interpol|substit|variable", it.type) for it in node.children):
        return None
    return _read(text(node).lstrip("rbuRBU")) if node.type in STRINGS or node.type in _NUMBERS else None


def _read(literal: str) -> Values:
    """Letter case, sign and type are dropped, and a key such as "10,3" is its numbers."""
    word = literal.strip("\"'`").strip().lower()
    if _JOINED_NUMBERS.fullmatch(word[:200]):
        return frozenset(map(float, re.findall(r"\d+(?:\.\d+)?", word)))
    with suppress(ValueError):
        return frozenset({abs(float(word)) if re.match(r"-?[\d.]", word) else word})
    return frozenset({word})
