"""The end of a run in a terminal: the verdict, why, the change, and what to type next."""

import sys
from collections.abc import Iterator

from runner.record.result import Result
from runner.review import facts
from runner.review.screen import GUTTER, Fact, Line, Screen, columns, fact_lines, spaced
from runner.review.text import one_line, program, some


def print_summary(result: Result) -> None:
    told = [*facts.findings(result), *facts.gaps(result), *facts.effort(result), *change(result)]
    verdict = verdict_lines(result, facts.outcome(result))
    Screen(sys.stdout).print(
        spaced(verdict, check_lines(result), fact_lines(told, most=8), next_lines(result))
    )


def verdict_lines(result: Result, outcome: str) -> Iterator[Line]:
    label = f"{outcome.upper()}  "
    yield Line(label, one_line(result.title), "strong", outcome)
    yield Line(" " * len(label), facts.meaning(result, outcome), "quiet")
    for reason in result.reasons[:10]:
        first, *rest = reason.splitlines() or [""]
        yield Line("  • ", first, label_tone=outcome)
        yield from (Line("  │ ", row) for row in rest[-30:])
    if len(result.reasons) > 10:
        yield Line("    ", f"and {len(result.reasons) - 10:,} more: runner report {result.run_id}", "quiet")


def check_lines(result: Result) -> Iterator[Line]:
    table = facts.check_table(result)
    texts = columns([[one_line(cell, 60) for cell in row[1:]] for row in table])
    for (status, *_), text in zip(table, texts, strict=True):
        tone = "quiet" if status in ("status", "absent") else ""
        yield Line(f"  {status}".ljust(GUTTER), text, tone, tone or status)


def change(result: Result) -> list[Fact]:
    return [
        Fact("change", [facts.size(result.files), *facts.file_sizes(result.files)]),
        Fact("left out", [some(result.left_out)] if result.left_out else [], "quiet"),
        Fact("branch", [result.branch] if result.branch else []),
    ]


def next_lines(result: Result) -> Iterator[Line]:
    run, has_work = result.run_id, bool(result.branch and result.files)
    offers = [
        (f"show {run}", "the evidence, and the turns worth reading", bool(result.turns)),
        (f"diff {run}", "the change", bool(result.files)),
        (f"report {run}", "everything, as one HTML page", True),
        (f"apply {run}", "put it on your branch", has_work and result.verdict == "pass"),
        (f"continue {run}", "go on, with a comment if you like", result.model and result.verdict != "pass"),
    ]
    rows = columns([(f"{program()} {command}", f"# {why}") for command, why, offered in offers if offered])
    yield from (Line("  ", row, "code", fit="whole") for row in rows)
