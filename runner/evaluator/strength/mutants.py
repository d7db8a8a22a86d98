"""Small faults to put into changed Python statements."""

import ast
import copy
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from runner.evaluator.strength.python import Statement, own_nodes
from runner.record.judgement import Mutant

Item = TypeVar("Item")
_PAIRS = (
    *((ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Eq, ast.NotEq), (ast.Is, ast.IsNot), (ast.In, ast.NotIn)),
    *((ast.Add, ast.Sub), (ast.Mult, ast.Div), (ast.FloorDiv, ast.Mod), (ast.And, ast.Or)),
)
_OTHER: dict[type, type] = {**dict(_PAIRS), **{second: first for first, second in _PAIRS}}
_SHOWN = 80


@dataclass(frozen=True)
class Fault:
    path: str
    module: ast.Module
    statement: Statement
    old: ast.expr | ast.stmt
    new: ast.AST

    def described(self) -> Mutant:
        before, after = (ast.unparse(node).partition("\n")[0][:_SHOWN] for node in (self.old, self.new))
        return Mutant(path=self.path, line=self.old.lineno, before=before, after=after)

    def source(self) -> bytes:
        # deepcopy takes what its memo holds for a node's copy.
        return ast.unparse(copy.deepcopy(self.module, {id(self.old): self.new})).encode()


def faults(path: str, module: ast.Module, statement: Statement) -> Iterator[Fault]:
    annotations = _annotations(statement.node)
    for node in own_nodes(statement.node):
        if (
            isinstance(node, ast.expr | ast.stmt)
            and node.lineno in statement.lines
            and node not in annotations
        ):
            for new in _variants(node, statement.node):
                yield Fault(path, module, statement, node, new)


def spread(items: Sequence[Item], count: int) -> Sequence[Item]:
    """At most `count`, evenly from first to last."""
    return items if len(items) <= count else [items[index * len(items) // count] for index in range(count)]


def _annotations(statement: ast.stmt) -> Collection[ast.AST]:
    roots = (getattr(node, name, None) for node in own_nodes(statement) for name in ("annotation", "returns"))
    return {node for root in roots if root for node in ast.walk(root)}


def _variants(node: ast.AST, statement: ast.stmt) -> Iterator[ast.AST]:
    match node:
        case ast.Compare(left, operators, others):
            for index, operator in enumerate(operators):
                changed = [*operators[:index], _OTHER[type(operator)](), *operators[index + 1 :]]
                yield ast.Compare(left, changed, others)
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op) if type(op) in _OTHER:
            twin = copy.copy(node)
            twin.op = _OTHER[type(op)]()
            yield twin
        case ast.UnaryOp(ast.Not() | ast.USub(), operand):
            yield operand
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(number) | float(number)):
            yield ast.Constant(number + 1)
        case ast.Return(result) if result and not isinstance(result, ast.Constant):
            yield ast.Return(ast.Constant(None))
        case (
            ast.Raise()
            | ast.Break()
            | ast.Continue()
            | ast.Expr()
            | ast.Assign([ast.Attribute() | ast.Subscript()])
        ):
            yield ast.Pass()
        case ast.Name() | ast.Attribute() | ast.Call() if (
            isinstance(statement, ast.If) and node is statement.test
        ):
            yield ast.UnaryOp(ast.Not(), node)
