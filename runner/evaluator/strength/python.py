"""Marks the changed statements of Python."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from runner.evaluator.strength.marked import LOG, Marked

SUFFIXES = (".py",)
_NOTE = f"""
def _runner_ran(mark, seen=set(), sys=__import__("sys"), posix=__import__("posix")):
    test = getattr(sys, "_runner_test", "")
    key = (mark, test.partition("::")[0] if "::" in test else "")
    if key not in seen:
        seen.add(key)
        descriptor = posix.open("{LOG}", posix.O_WRONLY | posix.O_APPEND | posix.O_CREAT, 0o600)
        posix.write(descriptor, ("%s %s\\n" % key).encode(errors="replace"))
        posix.close(descriptor)
"""
_NOT_FOR_TESTS = re.compile(r"(\w+\.)?TYPE_CHECKING|__name__ == '__main__'")


@dataclass(frozen=True)
class Statement:
    node: ast.stmt
    lines: tuple[int, ...]
    """The changed lines that are its own, and not those of a statement inside it."""


def parse(source: bytes) -> ast.Module | None:
    """None for what this Python cannot read, such as newer syntax."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def statements(module: ast.Module, changed: Collection[int]) -> list[Statement]:
    """The changed statements that a test could run, in the order of the text."""
    found = []
    for node in _runnable(module):
        parts = [
            part for part in own_nodes(node) if isinstance(part, ast.expr | ast.stmt | ast.alias | ast.arg)
        ]
        starts = {part.lineno for part in parts}
        if lines := tuple(sorted(line for line in starts if line in changed)):
            found.append(Statement(node, lines))
    return found


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """A statement and its expressions, without the statements inside it."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        children = [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.stmt)]
        waiting += reversed(children)


def marked(path: str, source: bytes, changed: Collection[int], name: str) -> Marked | None:
    """There is one mark for each of `statements`, in their order. None for a file that does not parse."""
    if not (module := parse(source)):
        return None
    found = statements(module, changed)
    marks = {it.node: f"{name}:{index}" for index, it in enumerate(found)}
    notes = {node: ast.parse(f"_runner_ran({mark!r})").body for node, mark in marks.items()}
    for block in [block for node in ast.walk(module) for block in _blocks(node)]:
        block[:] = [part for node in block for part in (*notes.get(node, ()), node)]
    start = next((index for index, node in enumerate(module.body) if not _does_nothing(node)), 0)
    module.body[start:start] = ast.parse(_NOTE).body
    return Marked(ast.unparse(module).encode(), {marks[it.node]: it.lines for it in found})


def _blocks(node: ast.AST) -> list[list[ast.stmt]]:
    fields = (getattr(node, name, None) for name in ("body", "orelse", "finalbody"))
    return [block for block in fields if isinstance(block, list)]


def _runnable(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.If) and _NOT_FOR_TESTS.fullmatch(ast.unparse(child.test)):
            continue
        if isinstance(child, ast.stmt) and not _does_nothing(child):
            yield child
        if not isinstance(child, ast.expr):
            yield from _runnable(child)


def _does_nothing(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Constant()) | ast.ImportFrom("__future__") | ast.Global() | ast.Nonlocal():
            return True
    return False
