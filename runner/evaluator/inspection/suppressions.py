"""Comments and attributes that tell a type checker or linter to look away."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from runner.evaluator.inspection.sign import Sign
from runner.evaluator.syntax import is_comment, line, text, walk

_DIRECTIVES = {
    "python": r"\#\s*(?:(?:ruff|flake8)\s*[:=]\s*)?noqa | \#\s*(?:type|pyright|ty|pyre(?:fly)?|ruff)\s*:\s*ignore"
    r"| \#\s*mypy\s*:(?=.*(?:ignore|disable|allow|no-|false)) | \#\s*pyright\s*:(?=\s*basic|.*=\s*(?:false|none))"
    r"| \#\s*(?:pylint|ruff)\s*:\s*(?:disable|skip-file|file-ignore) | \#\s*nosec"
    r"| \#\s*(?:fmt|isort)\s*:\s*(?:off|skip)",
    "javascript": r"(?:^/[/*]+\s*)(?:(?:es|ox)lint-disable(?:-next-line|-line)? | [tj]s[lh]int[:\s]\s*(?:disable|ignore)"
    r"| eslint(?=\s.*:\s*\W*(?:off|0)) | biome-ignore | prettier-ignore | deno-lint-ignore | /?\s*@ts-\w+(?:-error)?(?<!@ts-check))",
    "php": r"phpcs\s*:\s*(?:ignore(?:File)?|disable) | @phpstan-ignore(?:-next-line|-line)? | @psalm-suppress"
    r"| @codingStandardsIgnore(?:Line|Start|File) | @SuppressWarnings",
    "go": r"^//\s*(?:nolint | lint:(?:file-)?ignore | go:build\s+ignore)",
}
_COMMENT = re.compile(f"({'|'.join(_DIRECTIVES.values())})(?P<rules>[^\n#]*)", re.VERBOSE | re.IGNORECASE)
_ATTRIBUTE = re.compile(
    r"(#!?\[(?:cfg_attr\(.*)?(?:allow|expect)|@(?:\w+\.)?no_type_check)\b(?P<rules>[^\n#]*)"
)
_RULES = re.compile(r"\s*[:=\[(]?\s*([\w@/.:-]+(?:\s*,\s*[\w@/.:-]+)*)")
_TAKES_PROSE = re.compile(r"@ts-|prettier|fmt")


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
            named = None if _TAKES_PROSE.search(directive) else _RULES.match(found["rules"].split(" --")[0])
            for rule in re.split(r"\s*,\s*", named[1]) if named else [""]:
                name = f"{directive} {rule}".strip()
                yield Sign(line(node) + content.count("\n", 0, found.start()), f"a new suppression: `{name}`")
