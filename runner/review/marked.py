"""A diff as the report shows it: coloured by syntax, with reasons and untested lines marked on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from markupsafe import Markup
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token

from runner.record.judgement import Reason
from runner.record.result import Result
from runner.review.facts import unnoticed
from runner.review.patches import DiffLine, FileDiff
from runner.workspace.tree import Tree

MOST_LINES, MOST_LINES_A_FILE, LONGEST_LINE = 20_000, 3000, 1000
_MOST_COLOURED = 500_000  # Characters in all, since lexing is slow.
_LONGEST_ACTION = 5000
_CLASSES = {
    Token.Comment: "c",
    Token.Keyword: "k",
    Token.Operator.Word: "k",
    Token.Literal.String: "s",
    Token.Literal.Number: "n",
    Token.Name.Builtin: "n",
    Token.Name.Tag: "n",
    Token.Name.Function: "f",
    Token.Name.Class: "f",
    Token.Name.Decorator: "f",
}
_lexer = cache(find_lexer_class_for_filename)


class Mark(NamedTuple):
    kind: str
    """A verdict, `mutant` or `rubric`."""
    text: str
    path: str | None
    line: int | None


class MarkedLine(NamedTuple):
    line: DiffLine
    code: str
    untested: bool = False
    marks: Sequence[Mark] = ()


@dataclass(frozen=True)
class MarkedFile:
    diff: FileDiff
    lines: list[MarkedLine]
    marks: list[Mark]
    """Those that are about the whole file, or a line that is not shown."""


def marks_of(result: Result, reasons: Sequence[Reason]) -> list[Mark]:
    mutants = result.strength.survivors or ()
    return [
        *(Mark(reason.verdict, reason.text, reason.path, reason.line) for reason in reasons),
        *(Mark("mutant", unnoticed(m), m.path, m.line) for m in mutants),
        *(Mark("rubric", str(g.model_copy(update={"path": None})), g.path, g.line) for g in result.rubric),
    ]


def marked_files(
    diffs: Sequence[FileDiff], marks: Sequence[Mark], result: Result, sides: tuple[Tree, Tree] | None
) -> Iterator[MarkedFile]:
    """`sides` are the base and the candidate. A hunk alone cannot be coloured: it may start in a string."""
    lines_left, colours_left = MOST_LINES, _MOST_COLOURED
    by_place: dict[str | None, dict[int | None, list[Mark]]] = {}
    for mark in marks:
        by_place.setdefault(mark.path, {}).setdefault(mark.line, []).append(mark)
    for diff in diffs:
        shown = diff.lines[: min(lines_left, MOST_LINES_A_FILE)]
        lines_left -= len(shown)
        before = after = ""
        if sides:
            before = _head(sides[0], diff.old_path, [line.old for line in shown if line.kind == "removed"])
            after = _head(sides[1], diff.path, [line.new for line in shown])
        if len(before) + len(after) > colours_left:
            before = after = ""
        colours_left -= len(before) + len(after)
        old, new = _coloured(diff.old_path, before), _coloured(diff.path, after)
        here, untested = by_place.pop(diff.path, {}), set((result.strength.untested or {}).get(diff.path, ()))
        lines = [
            MarkedLine(
                line,
                new.get((line.new, line.text)) or old.get((line.old, line.text)) or clipped(line.text),
                line.new in untested,
                here.pop(line.new, ()) if line.new else (),
            )
            for line in shown
        ]
        yield MarkedFile(diff, lines, [mark for rest in here.values() for mark in rest])


def _head(tree: Tree, path: str, numbers: list[int | None]) -> str:
    """The file as far as the last of these lines, and a little further, where a comment may end."""
    last = max(filter(None, numbers), default=0)
    return "\n".join(tree.text(path).split("\n")[: last + 50]) if last else ""


def clipped(line: str) -> str:
    more = len(line) - LONGEST_LINE
    return f"{line[:LONGEST_LINE]} … {more:,} more characters" if more > 0 else line


def highlighted(code: str) -> Markup:
    """An action's Python."""
    coloured = _coloured("action.py", code if len(code) <= _LONGEST_ACTION else "")
    return Markup("\n").join(coloured.values() or [code]).rstrip()


def _coloured(path: str, source: str) -> dict[tuple[int | None, str], Markup]:
    """By each line's number and text, so a line that the record masks finds nothing here."""
    rows = source.replace("\r\n", "\n").split("\n")
    lexer = source and max(map(len, rows)) <= LONGEST_LINE and _lexer(path.rpartition("/")[2])
    if not lexer:
        return {}
    lines: list[list[tuple[str, str]]] = [[]]
    for _, token, value in lexer().get_tokens_unprocessed("\n".join(rows) + "\n"):
        name = next((_CLASSES[kind] for kind in reversed(token.split()) if kind in _CLASSES), "")
        first, *rest = value.split("\n")
        lines[-1].append((name, first))
        lines += [[(name, piece)] for piece in rest]
    return {
        (number, "".join(piece for _, piece in line)): Markup().join(
            Markup('<span class="{}">{}</span>').format(name, piece) if name and piece else piece
            for name, piece in line
        )
        for number, line in enumerate(lines, 1)
    }
