"""What each event of a run looks like as it happens."""

import json
from collections.abc import Iterator
from typing import Any

from runner.record import events
from runner.record.atif import said
from runner.review import facts
from runner.review.screen import Fact, Line, fact_lines, note_lines
from runner.review.text import count, duration, head_and_tail, money, one_line, some


def gate_call(gated: events.Gated) -> str:
    arguments = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in gated.arguments.items())
    return f"{'allowed' if gated.allowed else 'denied'} {gated.name}({', '.join(arguments)})"


def first_call(turn: events.Turn) -> dict[str, Any]:
    """Its code is shown with the turn, so that it can be read while it runs."""
    return next((block for block in turn.blocks if block["type"] == "tool_use"), {})


def event_lines(event: events.Event, spent: float | None, shown_call: str | None) -> Iterator[Line]:
    """`spent` is the cost so far."""
    match event:
        case events.Started(contract=contract):
            yield Line(f"{event.command}  ", one_line(contract.title), "strong", "code")
            repo = Fact("repo", [f"{contract.repo} at {contract.base[:10]}"])
            yield from fact_lines([repo, *facts.terms(event)], most=1000)
        case events.Notice():
            yield from note_lines(event.text)
        case events.Turn():
            yield Line()
            cost = money(spent) + ("" if spent is None else " so far")
            yield Line(f"turn {event.number}  ", f"{duration(event.seconds)}, {cost}", "quiet", "strong")
            if words := said(event, "text") or said(event, "thinking"):
                yield Line("  ¶ ", one_line(words, 300))
            yield from _code(str(first_call(event).get("input", {}).get("code", "")))
        case events.Action():
            yield from _code(event.code) if event.call_id != shown_call else ()
            tone = "bad" if event.failed else "quiet"
            for row in head_and_tail(event.output, 9) or ["(no output)"]:
                yield Line("  │ ", row[:400], tone, tone, "cut")
        case events.Snapshot() if event.paths:
            yield Line("  ± ", some(event.paths), "good", "good")
        case events.Gated():
            yield Line("  gate  ", one_line(gate_call(event)), label_tone="warning")
        case events.Attempt() if event.turn:
            judgement = event.recorded
            yield Line()
            yield Line("attempt  ", judgement.verdict, judgement.verdict, "strong")
            reasons = [reason for reason in judgement.reasons if reason.verdict != "pass"]
            yield from (Line("  • ", one_line(str(reason))) for reason in reasons[:3])
            if len(reasons) > 3:
                yield Line("    ", f"and {count(len(reasons) - 3, 'other reason')}", "quiet")
        case events.Stopped() if event.stop != "submitted":
            detail = "" if event.stop == "error" else one_line(event.detail)  # An error's is the reason.
            yield Line("stopped  ", ": ".join(filter(None, (event.stop, detail))), label_tone="warning")


def _code(code: str) -> list[Line]:
    return [Line("  › ", row[:400], "code", fit="cut") for row in head_and_tail(code, 9)]
