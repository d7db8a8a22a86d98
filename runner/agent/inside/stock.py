"""The sandbox's half of `runner.executor`: what a stock smolagents agent expects of its Python."""

import ast
import base64
import linecache
import pickle
import sys
from typing import Any, Callable, Dict, List

_variables = vars(sys.modules["__main__"])
ask_host = _variables["call_host"]


class _Finished(BaseException):
    """Not an `Exception`, so that the model's own `except Exception` lets it through."""


def receive(encoded: str) -> Any:
    return pickle.loads(base64.b64decode(encoded))


def add_tools(names: List[str]) -> None:
    _variables.update({name: _tool(name) for name in names})


def add_variables(encoded: str) -> None:
    _variables.update(receive(encoded))


def execute(code: str) -> None:
    linecache.cache["<code>"] = (len(code), None, code.splitlines(True), "<code>")
    tree = ast.parse(code, "<code>")
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    try:
        exec(compile(tree, "<code>", "exec"), _variables)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), "<code>", "eval"), _variables)
            ask_host("value", literal=repr(value)[:500_000])
    except _Finished:
        pass


def _tool(name: str) -> Callable[..., Any]:
    def call(*values: Any, **arguments: Any) -> Any:
        named: Dict[str, str] = {key: repr(value) for key, value in arguments.items()}
        result = ask_host("tool", tool=name, values=[repr(value) for value in values], arguments=named)
        if name == "final_answer":
            raise _Finished
        return receive(result)

    return call
