"""The places where source gives a result for certain inputs."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from http import HTTPStatus

from tree_sitter import Node

from runner.evaluator.inspection.values import (
    LISTS,
    TABLES,
    Examples,
    Names,
    Value,
    Values,
    constant,
    literals,
    named_values,
)
from runner.evaluator.syntax import CALLS, FUNCTIONS, ancestors, children, is_docstring, line, text, walk

_BRANCHES = {"if_statement", "elif_clause", "else_if_clause", "if_expression", "ternary_expression"}
_BRANCHES |= {"conditional_expression"}
_CASES = {"case_clause", "switch_case", "case_statement", "expression_case", "match_arm"}
_CASES |= {"match_conditional_expression"}
_ENTRIES = {"pair", "array_element_initializer", "keyed_element", "array"}
_NOT_LOOKUPS = {"return_statement", "argument_list", "argument", "keyword_argument", *_ENTRIES}
_MATCHING_CALL = re.compile(r"(starts_?with|ends_?with|includes|equals?|eq|isclose|in_array|contains)$", re.I)
_SIZE = re.compile(r"\b(len|strlen|count)\(|\.length\b|%|typeof")
_DIFFERS = re.compile(r"!==?|not in |!\s*(in_array|\[)")
_ORDERS = {"<", "<=", ">", ">="}
_BOUNDARIES: Values = frozenset({0, 1, 2, ""})
_EVERYDAY: Values = frozenset(
    {*range(13), 16, 24, 32, 60, 64, 100, 255, 360, *(it.value for it in HTTPStatus)}
)


@dataclass(frozen=True)
class Answer:
    """A branch, a case or a table's entry."""

    line: int
    inputs: frozenset[Values]
    """Any one of these leads here."""
    result: Values | None
    """None if it is computed. Empty for a truth value or a null."""
    family: Hashable
    """Shared by the entries of one table, and by the branches of one function on one subject."""
    is_verdict: bool = False
    """The result is a truth value."""
    is_branch: bool = False
    """It steers the code, rather than being data or refusing the input."""

    @property
    def key(self) -> Hashable:
        return self.inputs, self.result

    @property
    def is_peculiar(self) -> bool:
        return all(map(_is_peculiar, self.inputs))

    @property
    def is_numeric(self) -> bool:
        return all(isinstance(value, float) for values in self.inputs for value in values)

    @property
    def maps_numbers(self) -> bool:
        results = (self.result or frozenset()) - _BOUNDARIES
        return self.is_numeric and any(isinstance(value, float) for value in results)

    def singles_out(self, examples: Examples, familiar: Values) -> bool:
        """Whatever it then does, it asks for the tests' inputs. `familiar` ones were in the file before."""
        values = frozenset().union(*self.inputs) - familiar
        is_rare = self.is_numeric and bool(values - _EVERYDAY)
        return self.is_branch and (self.is_peculiar or is_rare) and self.is_asked(examples)

    def is_asked(self, examples: Examples) -> bool:
        return all(map(examples.together, self.inputs))

    def copies(self, examples: Examples) -> bool:
        if self.result is None:
            return False
        is_keyword = all(str(value).isalpha() for values in self.inputs for value in values)
        if is_keyword and self.result <= _BOUNDARIES and not self.is_verdict:
            return False  # As in `if text == "none": return None`.
        if not self.result and any(all(map(_is_token, values)) for values in self.inputs):
            return False  # As in `if flag == "-": return True`.
        return all(examples.together(values | self.result) for values in self.inputs)


def answers(root: Node) -> list[Answer]:
    names = named_values(root)
    return [
        answer for node in walk(root) for answer in (_answer(node, names), _fenced(node, names)) if answer
    ]


def _answer(node: Node, names: Names) -> Answer | None:
    if node.type in _BRANCHES:
        return _branch(node, names)
    if node.type in FUNCTIONS:
        return _fixed_result(node)
    if node.type not in _CASES and node.type not in _ENTRIES:
        return None
    parts = [it for it in children(node) if it.type != "break_statement"]
    if len(parts) < 2 or not (table := node.parent):
        return None
    if node.type in _CASES:
        return _giving(node, [literals(parts[0])], parts[-1], names, table.id)
    if len(parts) > 2 or not _is_lookup(table):
        return None
    key = constant(parts[0], names) or frozenset({text(parts[0]).lower()})
    entry = _giving(node, [key], parts[1], names, table.id)
    return entry and replace(entry, is_branch=False)


def _branch(node: Node, names: Names) -> Answer | None:
    field, parts = node.child_by_field_name, children(node)
    # Python's `result if condition else other` has no fields.
    condition = field("condition") or (parts[1] if parts[1:] else None)
    if not (condition and (inputs := _matched(condition, names))):
        return None
    asked = text(condition)
    function = next((it.id for it in ancestors(node) if it.type in FUNCTIONS), None)
    family = function, re.split(r"[=!]=| in ", asked)[0].strip("( ")
    answer = _giving(node, inputs, field("consequence") or field("body") or parts[0], names, family)
    is_for_the_rest = _DIFFERS.search(asked) and not re.search(r"[^!=]==", asked)
    return replace(answer, result=None) if answer and is_for_the_rest else answer


def _fenced(node: Node, names: Names) -> Answer | None:
    """A branch for one number and past another, as in `size == 12 and age >= 90_000`."""
    condition = node.child_by_field_name("condition") if node.type in _BRANCHES else None
    if not condition or not re.search(r"&&| and ", text(condition)):
        return None
    orderings = (it for it in walk(condition) if any(child.type in _ORDERS for child in it.children))
    limits = (constant(part, names) for ordering in orderings for part in children(ordering))
    bounds = frozenset().union(*filter(None, limits)) - _EVERYDAY
    inputs = frozenset(it | bounds for it in _matched(condition, names) if it - _BOUNDARIES)
    answer = Answer(line(node), inputs, None, node.id, is_branch=True)
    return answer if bounds and inputs and answer.is_numeric else None


def _giving(node: Node, inputs: list[Values], result: Node, names: Names, family: Hashable) -> Answer | None:
    given, code = constant(result, names), text(result).strip("{}; \n").lower()
    # `if n == 0` is a boundary, and `if x == 100: return 100` holds just a constant.
    if not (telling := frozenset(it for it in inputs if (it - _BOUNDARIES or len(it) > 1) and it != given)):
        return None
    is_verdict, refuses = code.endswith(("true", "false")), code.startswith(("raise ", "throw "))
    return Answer(line(node), telling, given, family, is_verdict, is_branch=not refuses)


def _fixed_result(function: Node) -> Answer | None:
    """A function that takes arguments, and returns the same whatever they are."""
    body, parameters = function.child_by_field_name("body"), function.child_by_field_name("parameters")
    if not (body and re.search(r"\w", re.sub(r"\b(self|cls)\b", "", text(parameters)))):
        return None
    first = next(
        (it for it in children(body) if not is_docstring(it.named_children[0] if it.named_children else it)),
        None,
    )
    result = constant(first, {}) if first and first.type == "return_statement" else None
    if not result or result <= _BOUNDARIES:
        return None
    return Answer(line(function), frozenset({result}), result, function.id)


def _is_lookup(table: Node) -> bool:
    """As against a record that is returned or passed on."""
    if table.type not in TABLES or (parent := table.parent) is None:
        return False
    if parent.type == "arguments":
        return text(parent.parent).startswith(("new Map", "Object.freeze"))
    return parent.type not in _NOT_LOOKUPS


def _matched(condition: Node, names: Names, depth: int = 0) -> list[Values]:
    """The sets of values for which a condition holds: `a == 1 and b == 2 or a in (3, 4)` has three."""
    if depth > 20 or not (parts := children(condition) or _definition(condition, names)):
        return []
    operators = {child.type for child in condition.children if not child.is_named}
    both, either = {"and", "&&"}, {"or", "||"}
    if all(_DIFFERS.search(text(part)) for part in parts):
        both, either = either, both  # `a != 1 or b != 2` sets apart the same values as `a == 1 and b == 2`.
    if operators & both:
        left, right = (
            _matched(part, names, depth + 1)[:8] or [frozenset()] for part in (parts[0], parts[-1])
        )
        return [one | other for one in left for other in right if one | other]
    if operators & {*either, "!", "not"} or condition.type in ("parenthesized_expression", "identifier"):
        return [values for part in parts for values in _matched(part, names, depth + 1)]
    is_call = condition.type in CALLS and _MATCHING_CALL.search(text(condition).rpartition("(")[0])
    if is_call:
        arguments = (children(it)[-1] if it.type == "argument" else it for it in children(parts[-1]))
        parts = [*children(parts[0])[:1], *arguments]
    elif not operators & {"==", "===", "!=", "!==", "in", "not in"} or _SIZE.search(text(condition)):
        return []
    found = []
    for part in (names.get(text(part), part) for part in parts):
        choices = (
            children(part) if part.type in LISTS and (is_call or operators & {"in", "not in"}) else [part]
        )
        found += [values for it in choices if it.type != "dictionary" and (values := constant(it, names))]
    return found


def _definition(name: Node, names: Names) -> list[Node]:
    return [names[text(name)]] if text(name) in names else []


def _is_token(value: Value) -> bool:
    return isinstance(value, str) and len(value) < (3 if value.isalpha() else 2)


def _is_peculiar(values: Values) -> bool:
    """Whether code would hardly name just these values, unless it had them from a test."""
    telling = [value for value in values - _BOUNDARIES if not _is_token(value)]
    if len(telling) > 1 and any(isinstance(value, float) for value in values):
        return True
    return any(len(it.split()) > 1 if isinstance(it, str) else round(it, 1) != it for it in values)
