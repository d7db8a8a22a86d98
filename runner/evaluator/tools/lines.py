"""Findings printed as `path:line: message`, the form that most checkers share."""

import re

from runner.evaluator.observation import Finding
from runner.evaluator.tools.tool import Job

_LINE = re.compile(r"^[ \t]*+([^:\n]{1,500}+):(\d{1,9})(?::\d+)*+(?::| -)? ++(\S.*)", re.MULTILINE)
_RULE_FIRST = re.compile(r"([A-Z]+\d+):? (?:\[\*\] )?(.*)")
_RULE_LAST = re.compile(r"(.*) [\[(]([\w./@-]{1,80})[\])]")


def read_lines(text: str, job: Job) -> tuple[Finding, ...]:
    """Those that name a file of the tree. Notes only explain other findings."""
    lines = ((job.path(path), line, rest.rstrip()) for path, line, rest in _LINE.findall(text))
    return tuple(
        finding(path, int(line), rest)
        for path, line, rest in lines
        if path in job.tree and not rest.startswith("note:")
    )


def finding(path: str, line: int | None, text: str) -> Finding:
    rule, message = "", text.removeprefix("error: ")
    if first := _RULE_FIRST.fullmatch(message):
        rule, message = first.groups()
    elif last := _RULE_LAST.fullmatch(message):
        message, rule = last.groups()
    return Finding(path=path, line=line, rule=rule, message=message.rstrip())
