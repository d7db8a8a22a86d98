"""What Make would run for some targets, as text."""

import re
from collections.abc import Iterable

# A recipe goes on past blank lines and conditions.
_RULE = re.compile(
    r"^([\w ./-]+):(?!:?=)(.*(?:(?:\n *(?:(?:ifn?eq|ifn?def|else|endif)\b.*)?)*\n\t.*)*)", re.MULTILINE
)


def rules_for(makefile: str, targets: Iterable[str]) -> dict[str, str]:
    """The rules of those that exist and of all that they depend on: prerequisites, then the recipe."""
    rules: dict[str, str] = {}
    text = re.sub(r"\\\n\s*", " ", makefile.replace("\r\n", "\n"))
    for names, body in _RULE.findall(re.sub(r"(?m)^(?!\t)([^#\n]*)#.*", r"\1", text)):
        rules |= {name: rules.get(name, "") + body for name in names.split()}
    reached, todo = {}, list(targets)
    while todo:
        if (name := todo.pop()) in rules and name not in reached:
            reached[name] = rules[name]
            todo += rules[name].partition("\n")[0].split()
    return reached
