"""`runner report`: a run as one HTML page."""

from datetime import UTC, datetime
from pathlib import Path

from runner.evaluator.rules.summary import AUTHORS
from runner.record.events import Attempt
from runner.record.judgement import Reason
from runner.record.result import Result
from runner.review import facts, parts
from runner.review.html import render
from runner.review.marked import MarkedFile, MarkedLine, clipped, highlighted, marked_files, marks_of
from runner.review.patches import read_patch
from runner.review.screen import Fact
from runner.review.stored import StoredRun
from runner.review.text import model_name
from runner.review.turns import Step, steps_of
from runner.workspace.store import Store

MOST_LINES_A_TURN = 300


def report_page(run: StoredRun) -> str:
    result, steps, reasons = run.result, steps_of(run.record), _reasons(run)
    with run.store() as store:
        sides = (store.tree(run.contract.base), store.tree(run.tree)) if store else None
        diffs = read_patch(run.patch() or b"")
        files = list(marked_files(diffs, marks_of(result, reasons), result, sides))
        visible = None if run.has_secrets else store
        turn_diffs = {
            step.turn.number: _turn_diff(visible, step) for step in steps if visible and step.changed
        }
    return render(
        Path(__file__).parent / "templates/report.html",
        run=run,
        result=result,
        meaning=facts.meaning(result, run.outcome),
        when=datetime.fromtimestamp(result.started_at, UTC).strftime("%Y-%m-%d %H:%M UTC"),
        size=facts.size(result.files),
        reasons=reasons,
        claim=run.claim,
        evidence=[(each.name, AUTHORS[each.author]) for each in result.evidence],
        findings=_findings(result),
        parts=parts.parts(run, steps),
        files=files,
        anchors=_anchors(files),
        steps=steps,
        turn_diffs=turn_diffs,
        gate_call=facts.gate_call,
        highlighted=highlighted,
        model=model_name(result.model),
    )


def _reasons(run: StoredRun) -> list[Reason]:
    """The result's reasons, with the place and detail of those that the evaluator gave."""
    attempt = run.record.last(Attempt)
    known = {str(reason): reason for reason in (attempt.recorded.reasons if attempt else ())}
    verdict = run.result.verdict or "error"
    return [known.get(text) or Reason(verdict=verdict, text=text) for text in run.result.reasons]


def _findings(result: Result) -> list[Fact]:
    """Without what the page gives in full elsewhere: the evidence, the fixed tests and the mutants."""
    shown, *rest = facts.findings(result)
    lines = [line for line in shown.items if not line.startswith(("Evidence,", "Fixed:"))]
    return [
        shown._replace(items=lines),
        *(fact for fact in rest if fact.name != "mutants"),
        *facts.gaps(result),
    ]


def _anchors(files: list[MarkedFile]) -> dict[tuple[str, int | None], str]:
    """Where on the page each file is, and each line that has a mark."""
    found: dict[tuple[str, int | None], str] = {}
    for number, file in enumerate(files, 1):
        found[file.diff.path, None] = f"file-{number}"
        found |= {(file.diff.path, r.line.new): f"file-{number}-{r.line.new}" for r in file.lines if r.marks}
    return found


def _turn_diff(store: Store, step: Step) -> list[MarkedFile]:
    files, room = [], MOST_LINES_A_TURN
    for diff in read_patch(store.diff(step.before, step.after))[:MOST_LINES_A_TURN]:
        files.append(
            MarkedFile(diff, [MarkedLine(line, clipped(line.text)) for line in diff.lines[:room]], [])
        )
        room -= len(files[-1].lines)
    return files
