"""The Test Anything Protocol, as tape, tap and their kin print it.

Assertion numbers shift and messages hold values, so a test is the comment or subtest that assertions
stand under. Only an assertion under neither is a test by itself."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from runner.evaluator.observation import Outcome

_POINT = re.compile(r"(not )?ok\b(?: \d+)?(?: -)? ?(.*)")
_DIRECTIVE = re.compile(r"(?<!\\)# ?(skip|todo|time=)", re.IGNORECASE)
_PLAN = re.compile(r"^1\.\.\d", re.MULTILINE)
_MARK = re.compile(r"(started|finished) (/.*)")
_MAX_DEPTH = 50


@dataclass
class Result:
    names: tuple[str, ...]
    file: str | None = None
    outcome: Outcome | None = None
    """None while it has no assertion."""
    detail: list[str] = field(default_factory=list)

    def add(self, outcome: Outcome) -> None:
        self.outcome = max(self.outcome or outcome, outcome, key=("skipped", "passed", "failed").index)


def is_finished(text: str) -> bool:
    return bool(_PLAN.search(text))


def read_tap(text: str) -> list[Result]:
    results: list[Result] = []
    subtests: list[Result] = []
    headed: dict[int, Result] = {}
    file = None

    def begin(name: str, depth: int) -> Result:
        outer = subtests[:depth]
        results.append(Result((*(outer[-1].names if outer else ()), name), file))
        return results[-1]

    for depth, line, block in _lines(text):
        if line.startswith("# Subtest"):
            name = line.partition(": ")[2]
            # Older versions of tap indent this line with the subtest's own.
            depth = min(depth, len(subtests))
            subtests[depth:] = [begin(name, depth)]
            headed.clear()
        elif mark := _MARK.fullmatch(line[2:]):
            file = mark[2]
            headed.clear()
        elif line.startswith("# SKIP "):
            begin(line.removeprefix("# SKIP "), depth).add("skipped")
        elif line.startswith("# ") and (not depth or depth == len(subtests) == 1):
            headed[depth] = begin(line[2:].removeprefix("TODO "), depth)
        elif point := _POINT.fullmatch(line):
            name, *directive = _DIRECTIVE.split(point[2], maxsplit=1)
            outcome: Outcome = "failed" if point[1] else "passed"
            if directive and directive[0].lower() != "time=":
                outcome = "skipped"
            if len(subtests) > depth:
                owner = subtests[depth]
                del subtests[depth:]
                headed.clear()
            elif name.endswith(" {") or line.endswith(" {"):
                subtests.append(owner := begin(name.removesuffix(" {").strip(), depth))
            elif depth in headed or (subtests and outcome != "skipped"):
                owner = headed.get(depth) or subtests[-1]
            else:
                owner = begin(name.strip(), depth)
            if outcome == "failed" and not owner.detail:
                owner.detail = [point[2], *block]
            owner.add(outcome)
        elif line == "}":
            del subtests[depth:]
    if not is_finished(text):
        for result in (*subtests, *headed.values()):
            result.add("failed")
    return [result for result in results if result.outcome]


def _lines(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each line's depth and text, with the YAML block that follows it."""
    lines = text.splitlines()
    at = 0
    while at < len(lines):
        line, block = lines[at], []
        at += 1
        if _POINT.match(line.lstrip()) and at < len(lines) and lines[at].strip() == "---":
            indent = lines[at].partition("-")[0]
            while (at := at + 1) < len(lines) and lines[at] != f"{indent}...":
                if _POINT.match(lines[at]):
                    break
                block.append(lines[at].removeprefix(indent))
        depth = (len(line) - len(line.lstrip(" "))) // 4
        if depth <= _MAX_DEPTH:
            yield depth, line.strip(), block
