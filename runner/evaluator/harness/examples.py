"""Tests inside a source file: Python's doctests and Rust's `#[cfg(test)]` items."""

import re

from tree_sitter import Node

from runner.evaluator.syntax import ancestors, is_docstring, parse, spliced, text, walk

_EXAMPLE = re.compile(r"^\s*>>>.*(?:\n\s*?\S.*)*", re.MULTILINE)


def blend_examples(path: str, product: bytes, harness: bytes) -> bytes:
    """The source `product` with the tests that `harness`, another version of it, holds."""
    blend = _blend_rust if path.endswith(".rs") else _blend_python
    return blend(product, parse(path, product), parse(path, harness))


def _blend_python(source: bytes, product: Node, harness: Node) -> bytes:
    theirs = _docstrings(harness)
    edits = []
    for name, ours in _docstrings(product).items():
        wanted = text(theirs.get(name)) or '""'
        if _examples(text(ours)) != _examples(wanted):
            edits.append((ours.start_byte, ours.end_byte, wanted.encode()))
    return spliced(source, edits)


def _docstrings(root: Node) -> dict[tuple[str, ...], Node]:
    """By the names of the definitions around them."""
    found: dict[tuple[str, ...], Node] = {}
    for node in filter(is_docstring, walk(root)):
        names = (text(around.child_by_field_name("name")) for around in ancestors(node))
        found.setdefault(tuple(filter(None, names)), node)
    return found


def _examples(docstring: str) -> list[list[str]]:
    return [example.strip("\"'").split() for example in _EXAMPLE.findall(docstring)]


def _blend_rust(source: bytes, product: Node, harness: Node) -> bytes:
    ours, theirs = _test_items(product), _test_items(harness)
    if [item for _, _, item in ours] == [item for _, _, item in theirs]:
        return source
    bare = spliced(source, [(start, end, b"") for start, end, _ in ours])
    return b"\n\n".join([bare.rstrip(), *(item for _, _, item in theirs)]) + b"\n"


def _test_items(root: Node) -> list[tuple[int, int, bytes]]:
    items = []
    attributes: list[Node] = []
    for node in root.named_children:
        if node.type == "attribute_item":
            attributes.append(node)
            continue
        marks = [text(attribute) for attribute in attributes]
        if "#[test]" in marks or ("#[cfg(test)]" in marks and node.type in ("mod_item", "use_declaration")):
            items.append((attributes[0].start_byte, node.end_byte, "\n".join([*marks, text(node)]).encode()))
        attributes = []
    return items
