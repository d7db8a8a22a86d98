"""`runner show`: one run in a terminal, verdict first."""

import json
import sys
from collections.abc import Iterator

from runner.errors import InputError
from runner.record.events import Attempt
from runner.review.facts import gate_call
from runner.review.parts import parts
from runner.review.screen import Line, Screen, fact_lines, spaced
from runner.review.stored import StoredRun
from runner.review.summary import check_lines, verdict_lines
from runner.review.text import count, duration, head_and_tail, money, program, some
from runner.review.turns import Step, steps_of


def print_run(run: StoredRun, *, as_json: bool) -> None:
    steps = steps_of(run.record)
    found = parts(run, steps)
    if as_json:
        review = {
            "outcome": run.outcome,
            "unverified": run.unverified,
            "state": run.state,
            "claim": run.claim,
            "worth_reading": [
                {"turn": step.turn.number, "kind": flag.kind, "text": flag.text}
                for step in steps
                for flag in step.flags
            ],
            "parts": {name: {fact.name: fact.items for fact in facts} for name, facts in found.items()},
        }
        print(json.dumps(run.result.model_dump(mode="json") | review))
        return
    sections = (
        [Line(text=name.capitalize(), tone="strong"), *fact_lines(facts)] for name, facts in found.items()
    )
    worth = next((step.turn.number for step in steps if step.flags), None)
    hint = (
        [Line("  ", f"{program()} show {run.id} --turn {worth}  # that turn in full", "code")]
        if worth
        else []
    )
    top = [*verdict_lines(run.result, run.outcome), *_detail(run)]
    Screen(sys.stdout).print([*top, *spaced(check_lines(run.result), *sections, hint)])


def print_turn(run: StoredRun, number: int, *, as_json: bool) -> None:
    steps = steps_of(run.record)
    if not (step := next((step for step in steps if step.turn.number == number), None)):
        raise InputError(f"Run {run.id} has no turn {number}: it took {count(len(steps), 'turn')}.")
    if as_json:
        actions = [action.model_dump(mode="json") for action in step.actions]
        print(json.dumps({"turn": number, "text": step.words, "actions": actions, "changed": step.changed}))
    else:
        Screen(sys.stdout).print(_turn_lines(step))


def _detail(run: StoredRun) -> Iterator[Line]:
    """The assertion or output behind the worst reason."""
    attempt = run.record.last(Attempt)
    reasons = attempt.recorded.reasons if attempt else ()
    if reason := next((each for each in reasons if each.detail and str(each) in run.result.reasons), None):
        yield Line()
        if len(run.result.reasons) > 1:
            yield Line("  ╭ ", str(reason), "quiet", fit="cut")
        yield from (Line("  │ ", row, "quiet", fit="cut") for row in head_and_tail(reason.detail, 11))


def _turn_lines(step: Step) -> Iterator[Line]:
    def block(label: str, text: str, tone: str = "") -> Iterator[Line]:
        return (Line(label, row, tone) for row in head_and_tail(text, sys.maxsize))

    figures = f"{duration(step.seconds)}, {money(step.turn.cost_usd)}"
    yield Line(f"turn {step.turn.number}  ", figures, "quiet", "strong")
    yield from block("  ¶ ", step.thinking, "quiet")
    yield from block("  ¶ ", step.words)
    for action in step.actions:
        yield from block("  › ", action.code, "code")
        yield from block("  │ ", action.output or "(no output)", "bad" if action.failed else "")
    yield from (Line("  gate  ", gate_call(gate), label_tone="warning") for gate in step.gates)
    if step.changed:
        yield Line("  ± ", some(step.changed, 50), "good", "good")
    yield from (Line("  attempt  ", a.recorded.verdict, a.recorded.verdict) for a in step.attempts)
    for text in step.told:
        yield from block("  ‹ ", text, "warning")
