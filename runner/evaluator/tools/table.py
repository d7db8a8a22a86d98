"""The tools whose reports can be read, by the words that call them."""

from runner.evaluator.tools.tool import Tool

TOOLS: dict[str, Tool] = {}
"""The longest match wins. A key that starts with `*` matches no call, so its tool only reads wrappers."""
