"""A verdict for other programs: Markdown for a pull request or a CI summary, and JUnit XML."""

import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from runner.record.judgement import CheckResult
from runner.record.result import Result
from runner.review import facts
from runner.review.screen import Fact
from runner.review.text import one_line, printable

_MARKS = {"pass": "✅", "fail": "❌", "review": "👀", "error": "⚠️"}
_MOST_ITEMS = 12
_WORD = re.compile(r"`[^`]+`[.,;:]?(?!\S)|\S+")
_PLAIN = re.compile(r"[(\"']?(?!gh-\d)[$+-]?[^\W_](?:[^\W_]|['%,-]|\.(?=\d))*[)\"']?|[→…]", re.IGNORECASE)


def markdown(result: Result, outcome: str = "") -> str:
    outcome = outcome or facts.outcome(result)
    told = [*facts.findings(result), *facts.gaps(result), *facts.effort(result)]
    change = Fact(f"change ({facts.size(result.files)})", facts.file_sizes(result.files))
    blocks = [
        f"## {_MARKS.get(outcome, '⚠️')} {outcome.capitalize()}: {inline(result.title)}",
        facts.meaning(result, outcome),
        _bullets(result.reasons),
        "\n".join(_table(facts.check_table(result))),
        *(_section(fact) for fact in [*told, change] if fact.items),
        f"Run `{result.run_id}`, judged against `{result.base[:12]}` in a {inline(result.sandbox)} sandbox.",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def inline(text: str, width: int = 400) -> str:
    """`text` as Markdown that stays text. Backslashes would not stop GitHub from acting on `@name`,
    `#12` or an address, so every word that is not plain prose goes in a code span."""
    return " ".join(map(_word, _WORD.findall(one_line(text, width))))


def _word(word: str) -> str:
    core = word.rstrip(".,;:?" if "(" in word else ".,;:?)")
    if not core or _PLAIN.fullmatch(core):
        return word
    ending = word[len(core) :]
    if re.fullmatch("`[^`]+`", core):
        return word
    fence = "`" * (1 + max(map(len, re.findall("`+", core)), default=0))
    return f"{fence} {core} {fence}{ending}" if "`" in core else f"`{core}`{ending}"


def _section(fact: Fact) -> str:
    name = f"**{fact.name.capitalize()}:**"
    return f"{name}\n\n{_bullets(fact.items)}" if fact.items[1:] else f"{name} {inline(fact.items[0])}"


def _bullets(items: Sequence[str]) -> str:
    more = [f"- and {len(items) - _MOST_ITEMS:,} more"] if len(items) > _MOST_ITEMS else []
    return "\n".join([*(f"- {inline(item)}" for item in items[:_MOST_ITEMS]), *more])


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    for number, row in enumerate(rows):
        cells = [inline(cell).replace("|", r"\|") if cell != "-" else "" for cell in row]
        cells[0] = f"{_MARKS.get(row[0], '')} {row[0]}".strip()
        yield f"| {' | '.join(cells)} |"
        if not number:
            yield "|---" * len(row) + "|"


def junit(result: Result, outcome: str = "") -> bytes:
    """One case for the verdict, which is green only on `pass`, and one for each check."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=f"runner: {one_line(result.title)}")
    verdict = ElementTree.SubElement(suite, "testcase", classname="runner", name="verdict")
    if (outcome := outcome or facts.outcome(result)) != "pass":
        tag = "failure" if outcome in ("fail", "review") else "error"
        why = result.reasons or (facts.meaning(result, outcome),)
        _explain(verdict, tag, f"{outcome}: {why[0]}", why)
    told = [f"{name}: {item}" for name, items, _ in facts.findings(result) for item in items]
    ElementTree.SubElement(verdict, "system-out").text = printable("\n".join(told))
    for check in result.checks:
        suite.append(_case(check))
    for element in (root, suite):
        element.set("time", f"{result.seconds:.3f}")
        for name, tag in {
            "tests": ".",
            "failures": "failure",
            "errors": "error",
            "skipped": "skipped",
        }.items():
            element.set(name, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _case(check: CheckResult) -> ElementTree.Element:
    about = {
        "classname": f"runner.{check.kind}",
        "name": one_line(check.name),
        "time": f"{check.seconds:.3f}",
    }
    case = ElementTree.Element("testcase", about)
    if check.status != "pass":
        tag = {"fail": "failure", "error": "error"}.get(check.status, "skipped")
        message = f"{check.status}: {check.candidate or 'no result'} (base: {check.base or 'no result'})"
        _explain(case, tag, message, check.broken or check.inherited)
    return case


def _explain(case: ElementTree.Element, tag: str, message: str, lines: Sequence[str]) -> None:
    ElementTree.SubElement(case, tag, message=one_line(message)).text = printable("\n".join(lines))
