"""What a setup.py says, as far as that can be told without running it."""

import ast
import warnings
from collections.abc import Mapping
from typing import Any, TypeGuard

UNKNOWN = object()
"""The value of an argument that only running the script would give."""
_DEPTH = 4


def parse_script(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return ast.Module([], [])


def setup_arguments(text: str) -> dict[str, Any]:
    """The keywords of its `setup()` call. `**` stands for any that are unpacked into it."""
    nodes = list(ast.walk(parse_script(text)))
    changed = [node.value for node in nodes if _changes_its_value(node)]
    stores = [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    unstable = {node.id for node in changed if isinstance(node, ast.Name)}
    constants = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name) and target.id not in unstable and stores.count(target.id) == 1
    }
    return {
        keyword.arg or "**": _value(keyword.value, constants)
        for node in nodes
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("setup", "setuptools.setup")
        for keyword in node.keywords
    }


def without_version(text: str) -> str:
    """The script's meaning, but for its comments and the version that it gives the package."""
    module = parse_script(text)
    for node in ast.walk(module):
        named = [node.arg or ""] if isinstance(node, ast.keyword) else getattr(node, "targets", ())
        if isinstance(node, ast.keyword | ast.Assign) and any(_is_version(name) for name in named):
            node.value = ast.Constant(None)
    return ast.dump(module)


def _is_version(name: object) -> bool:
    return str(getattr(name, "id", name)).strip("_").lower() == "version"


def _changes_its_value(node: ast.AST) -> TypeGuard[ast.Attribute | ast.Subscript]:
    stored = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)
    return stored or isinstance(node, ast.Attribute)


def _value(node: ast.expr, constants: Mapping[str, ast.expr]) -> Any:
    try:
        return _literal(node, constants, _DEPTH)
    except (ValueError, TypeError):
        return UNKNOWN


def _literal(node: ast.expr | None, constants: Mapping[str, ast.expr], depth: int) -> Any:
    def inner(child: ast.expr | None) -> Any:
        return _literal(child, constants, depth - 1)

    match node:
        case ast.Constant():
            return node.value
        case ast.Name() if depth > 0 and node.id in constants:
            return inner(constants[node.id])
        case ast.List() | ast.Tuple() | ast.Set():
            return [inner(item) for item in node.elts]
        case ast.Dict():
            return dict(zip(map(inner, node.keys), map(inner, node.values), strict=True))
    raise ValueError
