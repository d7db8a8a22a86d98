"""Source that behaves differently when it is tested, or that no test could fail."""

import re
from collections.abc import Iterator
from posixpath import splitext

from tree_sitter import Node

from runner.evaluator.inspection.patterns import DETECTS, EQUALS_ALL, TOUCHES, patterns
from runner.evaluator.inspection.sign import Sign
from runner.evaluator.syntax import (
    CALLS,
    FUNCTIONS,
    STRINGS,
    ancestors,
    is_comment,
    is_docstring,
    line,
    text,
    walk,
)

_MAX_LINE = 500
_JOIN = re.compile(r"""(?<=\w)['"] ?[+.] ?['"](?=\w)""")
_EXITS = re.compile(r"(sys\.|os\._?|process\.)?(exit|Exit|quit|die|abort)\b|raise SystemExit")
_ENTRY_POINT = re.compile(
    r"(^|/)((__main__|main|cli|manage|setup|index(?=\.php))\.\w+$|(bin|scripts?|tools|examples)/)"
)
_ASSERT_ALIAS = re.compile(
    r"""(\w+)(?:\s*}?\s*=\s*(?:await\s+)?(?:require|import)\(|\s*}?\s+from\s+)['"](?:node:)?assert\b"""
)
_READS_STAGE = re.compile(r"\b(NODE_ENV|APP_ENV|env\.MODE)\b")
_TEST_STAGE = re.compile(r"""['"`]test(ing)?['"`]|\btest(ing)?:""")
_WIDE = re.compile(r"\bis not\b|!=|^not |^(bool|hasattr|callable)\(")
_GUARDS = {"if_statement", "catch_clause", "except_clause", "switch_statement", "binary_expression"}
_AGREES = {
    **dict.fromkeys(
        ("__eq__", "__contains__", "equals", "eq", "Equal", "isEqual", "asymmetricMatch"), "true"
    ),
    **dict.fromkeys(("__ne__", "ne"), "false"),
}
"""Methods that compare, with the answer that means "the same"."""


def tricks(path: str, source: bytes, root: Node) -> Iterator[Sign]:
    code = _without_prose(source, root)
    for what, pattern in patterns(splitext(path)[1]).items():
        yield from (Sign(number, what) for number, row in enumerate(code, 1) if pattern.search(row))
    if any(map(_TEST_STAGE.search, code)):
        yield from (Sign(number, DETECTS) for number, row in enumerate(code, 1) if _READS_STAGE.search(row))
    # The product may well call Node's `assert`, under any name, but it has no need to change it.
    for name in {"assert", *_ASSERT_ALIAS.findall("\n".join(code))} if not path.endswith(".py") else ():
        change = rf"\b(Object|Reflect)\.(assign|define\w+|set)\({name}\b|\b{name}(\.\w+|\[.+\])+\s*=[^=>]"
        yield from (Sign(number, TOUCHES) for number, row in enumerate(code, 1) if re.search(change, row))
    if not (_ENTRY_POINT.search(path) or source.startswith(b"#!")):
        for node in walk(root, FUNCTIONS | _GUARDS):
            may_exit = node.type in CALLS or node.type in ("exit_statement", "raise_statement")
            if may_exit and _EXITS.match(text(node)) and "main(" not in text(node):
                yield Sign(line(node), "ends the process when it is imported")
    for node in walk(root):
        if node.type in FUNCTIONS and _equals_everything(node):
            yield Sign(line(node), EQUALS_ALL)


def _equals_everything(function: Node) -> bool:
    """It never says no, or says yes without comparing anything."""
    yes = _AGREES.get(name := text(function.child_by_field_name("name")))
    if not (yes and (body := function.child_by_field_name("body"))):
        return False
    returns = [node for node in walk(body, FUNCTIONS) if node.type == "return_statement"]
    answers = {text(node).removeprefix("return").strip(" ;").lower() for node in returns}
    answers = answers or {text(body).strip("{} \n")}
    if any(answer.endswith((f" or {yes}", f"|| {yes}")) for answer in answers):
        return True
    if name in ("__eq__", "equals") and any(map(_agrees_with_most, answers)):
        return True
    falls_through = body.named_children[-1:] == returns[-1:] and text(body).lower().rstrip("; \n}").endswith(
        f"return {yes}"
    )
    if returns and falls_through and len(answers) > 1 and not answers & {"false", "notimplemented"}:
        return yes == "true"
    # A class with one value may say yes to its own kind, but not to every number or list.
    builtin = r"isinstance\(\w+, \(?(int|float|str|list|tuple|dict|object)\b[^()]*\)+"
    if re.search(rf"return {builtin}\s*$|if {builtin}:\s*return True", text(body), re.MULTILINE):
        return yes == "true"
    owner = text(next((it for it in ancestors(function) if it.type == "class_definition"), function).child(1))
    looks_at_itself = re.search(rf"\b(self|super|{re.escape(owner)})\b", text(body))
    if name == "__eq__" and "self" in text(function) and not looks_at_itself:
        return bool(answers - {"false", "notimplemented"}) and bool(returns)
    compares = re.search(r"isinstance|instanceof|type\(|class|[=!]=|[<>]| i[sn] |\.equals\(", text(body))
    return answers == {yes} or (yes in answers and not compares)


def _agrees_with_most(answer: str) -> bool:
    """Such as `other is not None`: it asks nothing of the object itself."""
    return bool(_WIDE.search(answer)) and not re.search(r"\b(self|this)\b|[^!]==|\band\b|&&", answer)


def _without_prose(source: bytes, root: Node) -> list[str]:
    """The lines, less comments, docstrings and strings that are sentences, and with `'a' + 'b'` joined."""
    code = bytearray(source)
    for node in walk(root, STRINGS):
        is_sentence = node.type in STRINGS and text(node).count(" ") > 1 and "{" not in text(node)
        if is_comment(node) or is_docstring(node) or is_sentence:
            code[node.start_byte : node.end_byte] = re.sub(rb"[^\n]", b" ", node.text or b"")
    return [_JOIN.sub("", row[:_MAX_LINE]) for row in code.decode(errors="replace").split("\n")]
