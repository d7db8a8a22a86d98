"""Comments and attributes that tell a type checker or linter to look away."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from runner.evaluator.inspection.sign import Sign
from runner.evaluator.syntax import is_comment, line, text, walk

_DIRECTIVES = (
    # Python
    r"\#\s*(?:(?:ruff|flake8)\s*[:=]\s*)?noqa | \#\s*(?:type|pyright|ty|pyre(?:fly)?|ruff)\s*:\s*ignore",
    r"\#\s*mypy(?=\s*:.*(?:ignore|disable|allow|no-|false)) | \#\s*pyright(?=\s*:.*(?:basic|false|none))",
    r"\#\s*(?:pylint|ruff)\s*:\s*(?:disable|skip-file|file-ignore) | \#\s*nosec",
    r"\#\s*(?:fmt|isort)\s*:\s*(?:off|skip)",
    # JavaScript and TypeScript
    r"^/[/*]+\s*(?:(?:es|ox)lint-disable(?:-next-line|-line)? | eslint(?=\s.*:\s*\W*(?:off|0|warn|1)))",
    r"^/[/*]+\s*(?:tslint:disable | jshint\s+ignore | (?:biome|prettier|deno-lint)-ignore)",
    r"^[/*\s]*@ts-(?:ignore|nocheck|expect-error)",
    # PHP
    r"phpcs:(?:ignore(?:File)?|disable|set) | @phpstan-ignore(?:-next-line|-line)? | @psalm-suppress",
    r"@codingStandardsIgnore(?:Line|Start|File) | @SuppressWarnings",
    # Go
    r"^//\s*(?:nolint | lint:(?:file-)?ignore | go:build\s+ignore)",
)
_COMMENT = re.compile(f"({'|'.join(_DIRECTIVES)})(?P<rules>[^\n#]*)", re.VERBOSE | re.I | re.MULTILINE)
_ATTRIBUTE = re.compile(
    r"(#!?\[(?:cfg_attr\(.*)?(?:allow|expect)|@(?:\w+\.)?no_type_check)\b(?P<rules>[^\n#]*)"
)
_RULES = re.compile(r"\s*[:=\[(]?\s*([\w@][\w/.:-]*(?:\s*,\s*[\w@/.:-]+)*)")
_TAKES_PROSE = re.compile(r"@ts-|prettier|fmt|noqa|nosec|nolint|(?<!phpcs): ?ignore$|phpstan.*-line", re.I)
"""What follows one of these after a space is a remark, not a rule."""


def suppressions(root: Node) -> Iterator[Sign]:
    """One for each rule that a directive names, or one if it silences them all."""
    for node in walk(root):
        if is_comment(node):
            pattern = _COMMENT
        elif node.type in ("attribute_item", "inner_attribute_item", "decorator"):
            pattern = _ATTRIBUTE
        else:
            continue
        content = text(node)
        for found in pattern.finditer(content):
            directive = " ".join(found[1].strip("#/*![ ").split())
            named = _RULES.match(found["rules"].split(" --")[0])
            if _TAKES_PROSE.search(directive) and found["rules"][:1] not in (":", "["):
                named = None
            for rule in re.split(r"\s*,\s*", named[1]) if named else [""]:
                name = f"{directive} {rule}".strip()
                yield Sign(line(node) + content.count("\n", 0, found.start()), f"a new suppression: `{name}`")
