"""What each event of a run looks like as it happens."""

from collections.abc import Iterator

from runner.record import events
from runner.review import facts
from runner.review.screen import Fact, Line, fact_lines, note_lines
from runner.review.text import count, duration, head_and_tail, money, one_line, some


class Progress:
    """Turns a run's events, in order, into lines."""

    def __init__(self) -> None:
        self.turn = 0
        self.spent: float | None = 0
        self._shown_call = ""
        self._changes: list[Line] = []

    def lines(self, event: events.Event) -> list[Line]:
        if isinstance(event, events.Turn | events.Consulted):
            self.spent = None if self.spent is None or event.cost_usd is None else self.spent + event.cost_usd
        if isinstance(event, events.Snapshot):  # It is recorded before the action that caused it.
            self._changes += [Line("  ± ", some(event.paths), "good", "good")] if event.paths else []
            return []
        changes, self._changes = self._changes, []
        if isinstance(event, events.Action):
            return [*self._action(event), *changes]
        return [*changes, *(self._turn(event) if isinstance(event, events.Turn) else _other(event))]

    def _turn(self, turn: events.Turn) -> Iterator[Line]:
        self.turn = turn.number
        cost = money(self.spent) + ("" if self.spent is None else " so far")
        yield Line()
        yield Line(f"turn {turn.number}  ", f"{duration(turn.seconds)}, {cost}", "quiet", "strong")
        if words := turn.said("text") or turn.said("thinking"):
            yield Line("  ¶ ", one_line(words, 300))
        for call in turn.calls[:1]:  # Shown now, so that it can be read while it runs.
            self._shown_call = call["id"]
            yield from _code(str(call["input"].get("code", "")))

    def _action(self, action: events.Action) -> Iterator[Line]:
        if action.call_id != self._shown_call:
            yield from _code(action.code)
        tone = "bad" if action.failed else "quiet"
        for row in head_and_tail(action.output, 9) or ["(no output)"]:
            yield Line("  │ ", row[:400], tone, tone, "cut")


def _other(event: events.Event) -> Iterator[Line]:
    match event:
        case events.Started(contract=contract):
            yield Line(f"{event.command}  ", one_line(contract.title), "strong", "code")
            repo = Fact("repo", [f"{contract.repo} at {contract.base[:10]}"])
            yield from fact_lines([repo, *facts.terms(event)], most=1000)
        case events.Notice():
            yield from note_lines(event.text)
        case events.Gated():
            yield Line("  gate  ", one_line(facts.gate_call(event)), label_tone="warning")
        case events.Attempt(recorded=judgement) if event.turn:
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
