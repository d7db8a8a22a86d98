"""Syntax trees. One parser serves every language, and reads newer syntax than the host's Python."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib import import_module
from posixpath import basename, dirname, splitext

from tree_sitter import Language, Node, Parser

MAX_SOURCE_BYTES = 2**21
_SCRIPT = ("tree_sitter_typescript", "language_tsx")
_GRAMMARS = {
    **dict.fromkeys((".py", ".pyi"), ("tree_sitter_python", "language")),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs", ".tsx"), _SCRIPT),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("tree_sitter_typescript", "language_typescript")),
    ".php": ("tree_sitter_php", "language_php"),
    ".go": ("tree_sitter_go", "language"),
    ".rs": ("tree_sitter_rust", "language"),
}
_OTHER_CODE = ".sh .bash .awk .rb .pl .pm .lua .c .cc .cpp .h .java .kt .cs .swift .ex .r .vue .svelte"
STRINGS = {
    *("string", "template_string", "encapsed_string", "string_literal"),
    *("raw_string_literal", "interpreted_string_literal"),
}
FUNCTIONS = {
    *("function_definition", "function_declaration", "function_expression", "function_item", "lambda"),
    *("method_definition", "method_declaration", "arrow_function", "anonymous_function", "func_literal"),
    *("generator_function_declaration", "closure_expression"),
}
CALLS = {
    *("call", "call_expression", "new_expression", "macro_invocation", "function_call_expression"),
    *("member_call_expression", "scoped_call_expression", "object_creation_expression"),
}


def is_code(path: str) -> bool:
    return splitext(path)[1] in _GRAMMARS


def is_other_code(path: str, source: bytes) -> bool:
    """In a language that has no grammar here."""
    return splitext(path)[1].lower() in _OTHER_CODE.split() or source.startswith(b"#!")


def module_name(path: str) -> str:
    stem = basename(path).partition(".")[0]
    return (stem in ("__init__", "index") and basename(dirname(path))) or stem


def import_of(path: str) -> re.Pattern[str]:
    """Finds a line that may import the file, in any language."""
    return re.compile(rf"\b(import|require|use|from)\b.*\b{re.escape(module_name(path))}\b")


@lru_cache(maxsize=16)
def parse(path: str, source: bytes) -> Node:
    return Parser(_language(*_GRAMMARS[splitext(path)[1]])).parse(source).root_node


def walk(root: Node, closed: set[str] | frozenset[str] = frozenset()) -> Iterator[Node]:
    """In the order of the text, without looking inside nodes of a `closed` type."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        if node.type not in closed:
            waiting += reversed(node.named_children)


def children(node: Node) -> list[Node]:
    return [child for child in node.named_children if not is_comment(child)]


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line(node: Node) -> int:
    return node.start_point[0] + 1


def is_comment(node: Node) -> bool:
    return node.type.endswith("comment")


def is_docstring(node: Node) -> bool:
    # Finding a parent takes a walk from the root.
    return (
        node.type == "string"
        and (parent := node.parent) is not None
        and parent.type == "expression_statement"
    )


def spliced(source: bytes, edits: Iterable[tuple[int, int, bytes]]) -> bytes:
    """Each edit replaces the bytes from one offset to another. Those at one offset keep their order."""
    parts, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[0]):
        parts += [source[done:start], new]
        done = end
    return b"".join([*parts, source[done:]])


@cache
def _language(module: str, function: str) -> Language:
    return Language(getattr(import_module(module), function)())
