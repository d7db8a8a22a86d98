"""The five short parts of a review: result, trajectory, limits, recovery and repeatability."""

from collections import Counter
from collections.abc import Sequence

from runner.record import events
from runner.review import facts
from runner.review.progress import gate_call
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


def claim(run: StoredRun) -> str:
    """What the agent said of its last files."""
    attempt = run.record.last(events.Attempt)
    return attempt.summary.strip() if attempt and attempt.tree == run.tree else ""


def _result(run: StoredRun) -> list[Fact]:
    state = _STATES.get(run.state or "", "").format(where=run.decision.where if run.decision else "")
    shown, *strength = facts.findings(run.result)
    return [
        Fact("claim", [f"“{one_line(claim(run), 600)}”"] if claim(run) else [], "quiet"),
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
    flags = [(step.turn.number, flag) for step in steps for flag in step.flags]
    by_kind = {kind: [n for n, flag in flags if flag.kind == kind] for kind in {f.kind: 0 for _, f in flags}}
    worth = (
        [f"turn {number}, {flag.kind}: {one_line(flag.text, 110)}" for number, flag in flags]
        if len(flags) <= 8
        else [f"{kind} in {_turns(numbers)}" for kind, numbers in by_kind.items()]
    )
    stop = ": ".join(filter(None, (stopped.stop, one_line(stopped.detail)))) if stopped else ""
    return [
        Fact("model", [model_name(run.result.model)]),
        Fact("turns", [figures + (f"; files changed in {_turns(edits)}" if edits else "")]),
        Fact("stopped", [stop] if run.result.stop else [], "" if stop == "submitted" else "warning"),
        Fact("read first", worth, "warning"),
    ]


def _turns(numbers: Sequence[int]) -> str:
    return f"{'turn' if len(set(numbers)) == 1 else 'turns'} {some(ranges(numbers), 10)}"


def _limits(run: StoredRun) -> list[Fact]:
    result, legs = run.result, len(run.record.all(events.Started))
    used = f"{count(result.turns, 'turn')}, {money(result.cost_usd)}, " if result.model else ""
    again = f", over {legs} sittings, each with its own limits" if legs > 1 else ""
    grants = dict.fromkeys(grant for started in run.record.all(events.Started) for grant in started.grants)
    terms = facts.terms(run.started.model_copy(update={"grants": tuple(grants)}))
    return [
        Fact("used", [used + duration(result.seconds) + again]),
        *(fact for fact in terms if fact.name not in ("model", "checks")),
        Fact("gates", [f"turn {g.turn}: {one_line(gate_call(g))}" for g in run.record.all(events.Gated)]),
    ]


def _repeatability(run: StoredRun) -> list[Fact]:
    result = run.result
    task = (result.batch, result.title, str(result.repo))
    rows = stored_rows() if result.batch else ()
    repeats = [row for row in rows if (row["batch"], row["title"], row["repo"]) == task]
    if len(repeats) < 2:
        return []
    outcomes = Counter(row["outcome"] for row in repeats)
    first_time = sum(row["first_attempt"] == "pass" for row in repeats)
    return [
        Fact("verdicts", [", ".join(f"{n} of {len(repeats)} {name}" for name, n in outcomes.most_common())]),
        Fact("first try", [f"{first_time} of {len(repeats)} pass"]),
        Fact(
            "others", [some([f"{r['run_id']} {r['outcome']}" for r in repeats if r["run_id"] != run.id], 8)]
        ),
    ]
