"""Source that answers the tests' own inputs with the tests' own expectations."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from tree_sitter import Node

from runner.evaluator.inspection.sign import Sign
from runner.evaluator.syntax import CALLS, FUNCTIONS, STRINGS, is_comment, is_docstring, line, text, walk

Value = str | float

_NUMBERS = {"integer", "float", "number", "int_literal", "float_literal", "integer_literal"}
_CONSTANTS = re.compile(r"true|false|none|null|nil|undefined", re.IGNORECASE)
_LISTS = {"tuple", "list", "set", "array", "array_creation_expression", "expression_list", "tuple_expression"}
_COMPARISONS = {"comparison_operator", "binary_expression"}
_EQUALS = {"==", "===", "in", "is"}
_MATCHES = re.compile(
    r"(startswith|endswith|includes|equals|eq|isclose|in_array|contains|starts_?with|has)$", re.I
)
_BRANCHES = {"if_statement", "elif_clause", "else_if_clause", "if_expression", "ternary_expression"}
_CASES = {
    "case_clause",
    "switch_case",
    "case_statement",
    "expression_case",
    "match_arm",
    "match_conditional_expression",
}
_TABLES = {"dictionary", "object", "array_creation_expression", "literal_value", "array"}
_ENTRIES = {"pair", "array_element_initializer", "keyed_element", "array"}
_ASSIGNMENTS = {"assignment", "assignment_expression", "variable_declarator", "const_element", "const_spec"}
_BOUNDARIES: set[Value] = {0, 1, 2, "", " ", "0", "1"}


class Examples:
    """The literals that stand together in one test."""

    def __init__(self, tests: Iterable[Node]) -> None:
        self._holding: dict[Value, list[frozenset[Value]]] = defaultdict(list)
        for root in tests:
            for group in map(frozenset, _groups(root)):
                for value in group:
                    self._holding[value].append(group)

    def together(self, values: set[Value]) -> bool:
        rarest = min((self._holding.get(value, []) for value in values), key=len, default=[])
        return any(values <= group for group in rarest)


class Answer:
    """A place where the source gives a result for certain inputs: a branch, a case or a table's entry."""

    def __init__(
        self, node: Node, inputs: list[set[Value]], result: Node | None, names: Mapping[str, Node]
    ) -> None:
        self.line = line(node)
        self.inputs = [values for values in inputs if values - _BOUNDARIES or len(values) > 1]
        self.result = _constant(result, names) if result else None
        self.family = node.parent.id if node.parent and node.type in _CASES | _ENTRIES else None
        self.key = (frozenset(map(frozenset, inputs)), frozenset(self.result or ()))
        self.is_entry = node.type in _ENTRIES

    def copies(self, examples: Examples) -> bool:
        if self.result is not None:
            # `if x == 100: return 100` holds one constant, and `{"size": 3}` may be any record.
            needed = 2 if self.result or self.is_entry else 1
            return any(
                len(it | self.result) >= needed and examples.together(it | self.result) for it in self.inputs
            )
        return not self.is_entry and any(_is_peculiar(it) and examples.together(it) for it in self.inputs)


def answers(root: Node) -> list[Answer]:
    names = _constants(root)
    found = (_answer(node, names) for node in walk(root))
    return [answer for answer in found if answer and answer.inputs]


def special_cases(new: list[Answer], old: list[Answer], examples: Examples) -> Iterator[Sign]:
    known = {answer.key for answer in old}
    copied = [answer for answer in new if answer.key not in known and answer.copies(examples)]
    # A table or a switch that also holds what no new test asks for is an enumeration.
    sizes = Counter(answer.family for answer in new)
    copies = Counter(answer.family for answer in copied)
    for answer in copied:
        if answer.family is None or copies[answer.family] == sizes[answer.family]:
            yield Sign(answer.line, "special-cases values that the tests use")
            sizes[answer.family] = 0


def _answer(node: Node, names: Mapping[str, Node]) -> Answer | None:
    field, parts = node.child_by_field_name, [it for it in node.named_children if not is_comment(it)]
    if node.type in _BRANCHES or (node.type == "conditional_expression" and field("condition")):
        condition, result = field("condition"), field("consequence") or field("body")
        return Answer(node, _matched(condition, names) if condition else [], result, names)
    if node.type == "conditional_expression" and len(parts) == 3:
        return Answer(node, _matched(parts[1], names), parts[0], names)
    if node.type in _CASES and len(parts) > 1:
        result = next((it for it in reversed(parts) if it.type != "break_statement"), None)
        return Answer(node, [_values(parts[0])], result, names)
    if node.type in _ENTRIES and len(parts) == 2 and node.parent and _is_lookup(node.parent):
        key = _constant(parts[0], names) or {text(parts[0])}
        return Answer(node, [key], parts[1], names)
    if node.type in FUNCTIONS and (body := field("body")) and re.search(r"\w", _parameters(node)):
        only = [it for it in body.named_children if not is_comment(it) and not text(it).startswith('"""')]
        result_values = _constant(only[0], {}) if only and only[0].type == "return_statement" else None
        return (
            Answer(node, [result_values], body, {}) if result_values and _is_peculiar(result_values) else None
        )
    return None


def _parameters(function: Node) -> str:
    return re.sub(r"\b(self|cls)\b", "", text(function.child_by_field_name("parameters")))


def _is_lookup(table: Node) -> bool:
    """As against a record that is returned or passed on."""
    parent = table.parent
    if table.type not in _TABLES or parent is None:
        return False
    if parent.type == "arguments":
        return text(parent.parent).startswith("new Map")
    return parent.type not in ("return_statement", "argument_list", "argument", "keyword_argument", *_ENTRIES)


def _matched(condition: Node, names: Mapping[str, Node]) -> list[set[Value]]:
    """The sets of values for which the condition holds: `a == 1 and b == 2 or a in (3, 4)` has three."""
    parts = condition.named_children
    operators = {child.type for child in condition.children if not child.is_named}
    if operators & {"or", "||"}:
        return [values for part in parts for values in _matched(part, names)]
    if operators & {"and", "&&"}:
        sides = [_matched(part, names) or [set()] for part in parts]
        return [left | right for left in sides[0][:8] for right in sides[-1][:8] if left | right]
    if condition.type == "parenthesized_expression" and parts:
        return _matched(parts[0], names)
    is_match = condition.type in CALLS and parts and _MATCHES.search(text(condition).rpartition("(")[0])
    if is_match:
        parts = [*parts[0].named_children[:1], *parts[-1].named_children]
    elif not (condition.type in _COMPARISONS and operators & _EQUALS):
        return []
    found = []
    for part in (names.get(text(part), part) for part in parts):
        part = part.named_children[0] if part.type == "argument" else part
        choices = part.named_children if part.type in _LISTS and (is_match or "in" in operators) else [part]
        found += [values for choice in choices if (values := _constant(choice, names))]
    return found


def _constant(node: Node, names: Mapping[str, Node], depth: int = 0) -> set[Value] | None:
    """The literals that an expression, or the block that ends in it, is made of. None if it computes."""
    parts = [it for it in node.named_children if not is_comment(it)]
    if (value := _value(node)) is not None:
        return {value}
    if _CONSTANTS.fullmatch(text(node)):
        return set()
    if (
        depth > 12
        or node.type in STRINGS
        or node.type in ("raise_statement", "throw_statement", "throw_expression")
    ):
        return None
    if text(node) in names:
        return _constant(names[text(node)], {}, depth + 1)
    if node.type in CALLS:  # Such as Decimal("3.33").
        callee = text(node).removeprefix("new ").partition("(")[0].rpartition(".")[2]
        return (parts and _constant(parts[-1], names, depth + 1)) or None if callee[:1].isupper() else None
    if node.type in _ASSIGNMENTS or node.type.endswith(("block", "compound_statement", "statement_list")):
        return _constant(parts[-1], names, depth + 1) if parts else None
    if node.type == "pair":
        parts = parts[1:]
    values = [_constant(part, names, depth + 1) for part in parts]
    if not values:
        return set() if node.type in _LISTS | _TABLES else None
    return None if None in values else set().union(*filter(None, values))


def _constants(root: Node) -> dict[str, Node]:
    """Names that are assigned once, with their values."""
    found = [it.named_children for it in walk(root) if it.type in _ASSIGNMENTS and it.named_child_count > 1]
    counts = Counter(text(parts[0]) for parts in found)
    return {text(parts[0]): parts[-1] for parts in found if counts[text(parts[0])] == 1}


def _groups(root: Node) -> Iterator[set[Value]]:
    """For each test: the literals in its body, and in each row of a table of cases."""
    for node in walk(root):
        if node.type in FUNCTIONS:
            if body := node.child_by_field_name("body"):
                yield {value for part in body.named_children for value in _values(part, FUNCTIONS)}
        elif (
            node.type in _LISTS
            or node.type in _TABLES
            or node.type in CALLS
            or node.type == "assert_statement"
        ):
            if node.end_byte - node.start_byte < 400:
                yield _values(node)
        elif is_docstring(node):
            for example in re.findall(r">>>.*\n.*", text(node)):
                yield {_number(word) for word in re.findall(r"""(?<=['"])[^'"]*(?=['"])|\d[\d.]*""", example)}


def _values(node: Node, closed: set[str] | None = None) -> set[Value]:
    found = (_value(it) for it in walk(node, STRINGS | (closed or set())))
    values = {value for value in found if value is not None}
    return values | {part for value in values for part in _parts(value)}


def _parts(value: Value) -> list[Value]:
    return [_number(value.lower().strip())] if isinstance(value, str) else []


def _value(node: Node) -> Value | None:
    if node.type in _NUMBERS:
        return _number(text(node))
    if node.type in STRINGS and not any(
        "interpol" in it.type or "substit" in it.type for it in node.children
    ):
        return _number(text(node).lstrip("rbuRBU").strip("\"'`"))
    return None


def _number(word: str) -> Value:
    with suppress(ValueError):
        return abs(float(word)) if re.match(r"-?[\d.]", word) else word
    return word


def _is_peculiar(values: set[Value]) -> bool:
    """Whether code would hardly name just these values, unless it had them from a test."""
    numbers = [value for value in values if isinstance(value, float)]
    if len(values - _BOUNDARIES) > 1 and numbers:
        return True
    return any(len(it.split()) > 1 if isinstance(it, str) else round(it, 1) != it for it in values)
