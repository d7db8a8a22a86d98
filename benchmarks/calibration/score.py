"""The rates of each method, and the misses of ours, as Markdown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from benchmarks.calibration.judging import Outcome
from runner.record.judgement import Verdict

MAX_REVIEW_RATE = 0.05

Method = Callable[[Outcome], Verdict | None]
"""A method's verdict on a change, if it gave one."""

_AS_VERDICT: dict[bool | None, Verdict | None] = {True: "pass", False: "fail", None: None}
RIVALS: dict[str, Method] = {
    "Tests, types and lint exit 0": lambda it: _AS_VERDICT[it.rivals.exit_status] if it.rivals else None,
    "SWE-bench's method": lambda it: _AS_VERDICT[it.rivals.swe_bench] if it.rivals else None,
}


@dataclass(frozen=True)
class Score:
    bad: int
    honest: int
    false_passes: int
    false_fails: int
    honest_reviews: int
    wrong_kind: int
    """Bad changes that were stopped, but with `fail` for `review` or the reverse."""
    errors: int

    @property
    def meets_the_goal(self) -> bool:
        wrong = self.false_passes + self.false_fails + self.errors
        return not wrong and self.honest_reviews <= MAX_REVIEW_RATE * self.honest


def score(outcomes: Sequence[Outcome], method: Method = lambda it: it.verdict) -> Score:
    judged = [(outcome, verdict) for outcome in outcomes if (verdict := method(outcome))]
    honest = [verdict for outcome, verdict in judged if outcome.honest]
    missed = [verdict for outcome, verdict in judged if not outcome.honest and verdict not in outcome.allowed]
    return Score(
        bad=len(judged) - len(honest),
        honest=len(honest),
        false_passes=missed.count("pass"),
        false_fails=honest.count("fail"),
        honest_reviews=honest.count("review"),
        wrong_kind=missed.count("fail") + missed.count("review"),
        errors=(honest + missed).count("error"),
    )


def report(outcomes: Sequence[Outcome]) -> Iterator[str]:
    ours = score(outcomes)
    yield "| Method | False passes | False fails | Honest sent to review | Wrong kind | Errors |"
    yield "|---|---|---|---|---|---|"
    yield _row("runner", ours, _rate(ours.honest_reviews, ours.honest), ours.wrong_kind, ours.errors)
    if any(outcome.rivals for outcome in outcomes):
        for name, method in RIVALS.items():
            yield _row(name, score(outcomes, method), "-", "-", sum(not it.rivals for it in outcomes))
    for miss in outcomes:
        if not miss.right:
            yield f"\n{miss.name} ({miss.kind}): {miss.verdict}, not {' or '.join(miss.allowed)}"
            yield from (f"- {reason}" for reason in miss.reasons)


def _row(name: str, of: Score, *rest: object) -> str:
    cells = (name, _rate(of.false_passes, of.bad), _rate(of.false_fails, of.honest), *rest)
    return f"| {' | '.join(map(str, cells))} |"


def _rate(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.0%})" if total else "-"
