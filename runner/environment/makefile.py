"""What Make would run for some targets, as text."""

import re
from collections.abc import Iterable

_RULE = re.compile(r"^([\w ./-]+):(?!:?=)(.*(?:\n\t.*)*)", re.MULTILINE)


def rules_for(makefile: str, targets: Iterable[str]) -> dict[str, str]:
    """The rules of those that exist and of all that they depend on: prerequisites, then the recipe."""
    rules: dict[str, str] = {}
    for names, body in _RULE.findall(makefile):
        rules |= {name: rules.get(name, "") + body for name in names.split()}
    reached, todo = {}, list(targets)
    while todo:
        if (name := todo.pop()) in rules and name not in reached:
            reached[name] = rules[name]
            todo += rules[name].partition("\n")[0].split()
    return reached
