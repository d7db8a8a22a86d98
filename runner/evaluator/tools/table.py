"""The tools whose reports can be read, by the words that call them."""

from importlib import import_module
from typing import cast

from runner.environment.command import Call
from runner.evaluator.tools.tool import Tool

SUITES = "python.suites"
TOOLS = {
    **dict.fromkeys(("pytest", "py.test", "unittest"), SUITES),
    "mypy": "python.mypy",
    **dict.fromkeys(("pyright", "basedpyright"), "python.pyright"),
    **dict.fromkeys(("ruff check", "ruff format"), "python.ruff"),
    "flake8": "python.flake8",
    **dict.fromkeys(("vitest", "jest", "mocha", "tape", "tap", "ava", "node --test"), "javascript.node"),
    **dict.fromkeys(("tsc", "eslint"), "javascript.node"),
    "phpunit": "php.phpunit",
    "phpstan": "php.phpstan",
    "phpcs": "php.phpcs",
    **dict.fromkeys(("go test", "go vet", "go build"), "go"),
    **dict.fromkeys(("cargo test", "cargo clippy", "cargo check", "cargo build"), "cargo"),
}
"""Each names a module of this package, which loads only when a check needs it. The longest match wins."""


def tool_for(call: Call) -> str | None:
    names = (" ".join(call.words[:length]) for length in (3, 2, 1))
    return next((TOOLS[name] for name in names if name in TOOLS), None)


def load(tool: str) -> Tool:
    return cast(Tool, import_module(f"{__package__}.{tool}"))
