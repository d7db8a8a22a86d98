"""Marks the changed statements of JavaScript and TypeScript."""

from collections import defaultdict
from collections.abc import Collection

from tree_sitter import Node

from runner.evaluator import syntax
from runner.evaluator.strength.marked import LOG, Marked

SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
PRELOAD = f"""
const append = require("fs").appendFileSync, seen = new Set();
process._runnerRan = (mark) => seen.has(mark) || (seen.add(mark), append("{LOG}", mark + " \\n"));
"""
"""It goes on `process` because a runner that gives tests their own globals still passes that on."""
_NEVER_RUN = {"interface_declaration", "type_alias_declaration", "ambient_declaration", "import_statement"}
_BLOCKS = {"program", "statement_block", "switch_case", "switch_default"}
_VARIABLES = {"lexical_declaration", "variable_declaration"}


def marked(path: str, source: bytes, changed: Collection[int], name: str) -> Marked | None:
    """None for a file that does not parse."""
    root = syntax.parse(path, source)
    if root.has_error:
        return None
    owned: dict[Node, set[int]] = defaultdict(set)
    for node in syntax.walk(root, _NEVER_RUN):
        if syntax.line(node) in changed and (_is_statement(node) or node.type.endswith("_expression")):
            owner = next(filter(_is_statement, (node, *syntax.ancestors(node))), None)
            if owner:
                owned[owner].add(syntax.line(node))
    top = source.find(b"\n") + 1 if source.startswith(b"#!") else 0
    lines, openings, closings = {}, [(top, "// @ts-nocheck\n")], []
    for index, (node, numbers) in enumerate(owned.items()):
        lines[f"{name}:{index}"] = tuple(sorted(numbers))
        note = f'globalThis.process?._runnerRan?.("{name}:{index}"); '
        if node.parent and node.parent.type in _BLOCKS:
            openings.append((node.start_byte, note))
        else:
            openings.append((node.start_byte, "{ " + note))
            closings.append((node.end_byte, " }"))
    return Marked(
        syntax.spliced(source, ((at, at, text.encode()) for at, text in closings + openings)), lines
    )


def _is_statement(node: Node) -> bool:
    """Whether it runs where it stands, and another statement can go before it."""
    parent, first = node.parent, node.named_child(0) if node.named_child_count else None
    if not parent or node.type in (*_NEVER_RUN, "empty_statement"):
        return False
    if node.type == "export_statement":
        return first is not None and first.type in _VARIABLES
    if first and node.type == "expression_statement" and first.type == "string":  # Such as "use strict".
        return False
    bodies = (parent.child_by_field_name("body"), parent.child_by_field_name("consequence"))
    placed = parent.type in (*_BLOCKS, "else_clause") or (
        node in bodies and parent.type != "labeled_statement"
    )
    return placed and (node.type.endswith("_statement") or node.type in _VARIABLES)
