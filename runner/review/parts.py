"""The five short parts of a review: result, trajectory, limits, recovery and repeatability."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from runner.record import events
from runner.review import facts
from runner.review.rows import stored_rows
from runner.review.screen import Fact
from runner.review.stored import StoredRun
from runner.review.summary import change
from runner.review.text import count, duration, model_name, money, one_line, ranges, some
from runner.review.turns import Step

_STATES = {
    "applied": "applied to {where}",
    "proposed": "proposed in {where}",
    "merged": "merged",
    "dropped": "the branch is gone",
}


def parts(run: StoredRun, steps: Sequence[Step]) -> dict[str, list[Fact]]:
    """Those that have something to say."""
    every = {
        "result": _result(run),
        "trajectory": _trajectory(run, steps),
        "limits": _limits(run),
        "recovery": facts.recovery(run.result) if run.result.model else [],
        "repeatability": _repeatability(run),
    }
    return {name: said for name, found in every.items() if (said := [fact for fact in found if fact.items])}


def _result(run: StoredRun) -> list[Fact]:
    state = _STATES.get(run.state or "", "").format(where=run.decision.where if run.decision else "")
    shown, *strength = facts.findings(run.result)
    return [
        Fact("claim", [f"“{one_line(run.claim, 600)}”"] if run.claim else [], "quiet"),
        shown._replace(name="evidence"),
        *strength,
        *change(run.result),
        Fact("state", [state] if state else []),
    ]


def _trajectory(run: StoredRun, steps: Sequence[Step]) -> list[Fact]:
    if not run.result.model:
        return []
    actions, stopped = run.record.all(events.Action), run.record.last(events.Stopped)
    edits = [step.turn.number for step in steps if step.changed]
    figures = f"{count(len(steps), 'turn')}, {count(len(actions), 'action')}"
    stop = ": ".join(filter(None, (stopped.stop, one_line(stopped.detail)))) if stopped else ""
    return [
        Fact("model", [model_name(run.result.model)]),
        Fact("turns", [figures + (f"; files changed in {_turns(edits)}" if edits else "")]),
        Fact("stopped", [stop] if run.result.stop else [], "" if stop == "submitted" else "warning"),
        Fact("read first", _worth_reading(steps), "warning"),
    ]


def _worth_reading(steps: Sequence[Step]) -> list[str]:
    """Each flag or, when there are many, each kind of flag."""
    flags = [(step.turn.number, flag) for step in steps for flag in step.flags]
    if len(flags) <= 8:
        return [f"turn {number}, {flag.kind}: {one_line(flag.text, 110)}" for number, flag in flags]
    by_kind = defaultdict(list)
    for number, flag in flags:
        by_kind[flag.kind].append(number)
    return [f"{kind} in {_turns(numbers)}" for kind, numbers in by_kind.items()]


def _turns(numbers: Sequence[int]) -> str:
    return f"{'turn' if len(set(numbers)) == 1 else 'turns'} {some(ranges(numbers), 10)}"


def _limits(run: StoredRun) -> list[Fact]:
    result, starts = run.result, run.record.all(events.Started)
    used = f"{count(result.turns, 'turn')}, {money(result.cost_usd)}, " if result.model else ""
    again = f", over {len(starts)} sittings, each with its own limits" if starts[1:] else ""
    grants = dict.fromkeys(grant for started in starts for grant in started.grants)
    terms = facts.terms(run.started.model_copy(update={"grants": tuple(grants)}))
    return [
        Fact("used", [used + duration(result.seconds) + again]),
        *(fact for fact in terms if fact.name not in ("model", "checks")),
        Fact(
            "gates", [f"turn {g.turn}: {one_line(facts.gate_call(g))}" for g in run.record.all(events.Gated)]
        ),
    ]


def _repeatability(run: StoredRun) -> list[Fact]:
    result = run.result
    same = (result.batch, result.title, str(result.repo), result.model)
    rows = stored_rows() if result.batch else ()
    repeats = [row for row in rows if (row["batch"], row["title"], row["repo"], row["model"]) == same]
    if len(repeats) < 2:
        return []
    outcomes = Counter(row["outcome"] for row in repeats)
    first_time = sum(row["first_attempt"] == "pass" for row in repeats)
    others = [f"{row['run_id']} {row['outcome']}" for row in repeats if row["run_id"] != run.id]
    return [
        Fact("verdicts", [", ".join(f"{n} of {len(repeats)} {name}" for name, n in outcomes.most_common())]),
        Fact("first try", [f"{first_time} of {len(repeats)} pass"]),
        Fact("others", [some(others, 8)]),
    ]
