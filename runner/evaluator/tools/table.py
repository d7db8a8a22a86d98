"""The tools whose reports can be read, by the words that call them."""

from runner.evaluator.tools import cargo, go
from runner.evaluator.tools.javascript import node
from runner.evaluator.tools.php import phpcs, phpstan, phpunit
from runner.evaluator.tools.python import flake8, mypy, pyright, ruff, suites
from runner.evaluator.tools.tool import Tool

TOOLS: dict[str, Tool] = {
    "pytest": suites,
    "py.test": suites,
    "unittest": suites,
    "mypy": mypy,
    "pyright": pyright,
    "basedpyright": pyright,
    "ruff check": ruff,
    "ruff format": ruff,
    "flake8": flake8,
    **dict.fromkeys(("vitest", "jest", "mocha", "tape", "tap", "ava", "node --test", "tsc", "eslint"), node),
    "phpunit": phpunit,
    "phpstan": phpstan,
    "phpcs": phpcs,
    **dict.fromkeys(("go test", "go vet", "go build"), go),
    **dict.fromkeys(("cargo test", "cargo clippy", "cargo check", "cargo build"), cargo),
}
"""The longest match wins. A key that starts with `*` matches no call, so its tool only reads wrappers."""
