"""A batch's figures. `review` and `error` are never passes, and never leave a total."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from math import comb, sqrt
from statistics import NormalDist, fmean, median
from typing import TypeVar

from runner.batch.trials import Outcome
from runner.frozen import Frozen

K = TypeVar("K", bound=Hashable)
Score = tuple[int, int]
"""One task's passes and trials."""
_Z = NormalDist().inv_cdf(0.975)


class Rate(Frozen):
    passed: int
    rate: float
    low: float
    high: float


class Spread(Frozen):
    total: float
    mean: float
    median: float
    most: float


class Figures(Frozen):
    trials: int
    tasks: int
    verdicts: dict[str, int]
    final: Rate
    first_attempt: Rate
    clean: Rate
    pass_at_k: dict[int, float]
    """The chance that at least one of k trials of a task passes."""
    pass_all_k: dict[int, float]
    """pass^k: the chance that all k do."""
    cost_usd: Spread | None
    """None when any trial's cost is unknown."""
    turns: Spread
    seconds: Spread
    repeats_differ: dict[str, tuple[str, ...]]
    """The tasks whose repeats differ in each respect."""


_RESPECTS: dict[str, Callable[[Outcome], Hashable]] = {
    "verdict": lambda outcome: outcome.verdict,
    "files": lambda outcome: frozenset(file.path for file in outcome.files),
    "errors": lambda outcome: frozenset(recovery.error for recovery in outcome.recoveries),
    "gated_calls": lambda outcome: outcome.gated_calls,
}


def figures(outcomes: Sequence[Outcome]) -> Figures:
    """There must be at least one."""
    by_task = grouped(outcomes, lambda outcome: outcome.task)
    repeats = grouped(outcomes, lambda outcome: (outcome.task, outcome.model))

    def scores(passed: Callable[[Outcome], bool]) -> list[Score]:
        return [(sum(map(passed, trials)), len(trials)) for trials in by_task.values()]

    final = scores(lambda outcome: outcome.verdict == "pass")
    ks = range(1, min(trials for _, trials in final) + 1)
    counts = Counter(outcome.verdict for outcome in outcomes)
    costs = [outcome.cost_usd for outcome in outcomes if outcome.cost_usd is not None]
    return Figures(
        trials=len(outcomes),
        tasks=len(by_task),
        verdicts={verdict: counts[verdict] for verdict in ("pass", "review", "fail", "error")},
        final=rate(final),
        first_attempt=rate(scores(lambda outcome: outcome.first_attempt == "pass")),
        clean=rate(scores(lambda outcome: outcome.clean)),
        pass_at_k={k: fmean(1 - comb(n - c, k) / comb(n, k) for c, n in final) for k in ks},
        pass_all_k={k: fmean(comb(c, k) / comb(n, k) for c, n in final) for k in ks},
        cost_usd=_spread(costs) if len(costs) == len(outcomes) else None,
        turns=_spread([outcome.turns for outcome in outcomes]),
        seconds=_spread([outcome.seconds for outcome in outcomes]),
        repeats_differ={
            name: tuple(
                dict.fromkeys(task for (task, _), same in repeats.items() if len(set(map(aspect, same))) > 1)
            )
            for name, aspect in _RESPECTS.items()
        },
    )


def rate(scores: Sequence[Score]) -> Rate:
    """A 95% Wilson interval. Repeats of a task are not independent, so its sample size is the one that
    gives the variance seen between tasks, and lies between the number of tasks and that of trials."""
    passed, trials, tasks = sum(c for c, _ in scores), sum(n for _, n in scores), len(scores)
    p = passed / trials
    size: float = tasks
    if tasks > 1 and 0 < p < 1:
        variance = sum((c - p * n) ** 2 for c, n in scores) / trials**2 * tasks / (tasks - 1)
        size = max(tasks, min(trials, p * (1 - p) / variance if variance else trials))
    centre = p + _Z**2 / (2 * size)
    margin = _Z * sqrt(p * (1 - p) / size + _Z**2 / (4 * size**2))
    low, high = ((centre + sign * margin) / (1 + _Z**2 / size) for sign in (-1, 1))
    return Rate(passed=passed, rate=p, low=max(0, min(p, low)), high=min(1, max(p, high)))


def chance_of_noise(pairs: Iterable[tuple[Score, Score]]) -> float:
    """The two-sided p-value of an exact test, paired by task. If A and B are alike, any of a task's trials
    could have been B's. With one trial a side, this is McNemar's test."""
    chances, seen = [1.0], 0
    for (passed_a, a), (passed_b, b) in pairs:
        passed = passed_a + passed_b
        least = max(0, passed - a)
        shares = [
            comb(b, k) * comb(a, passed - k) / comb(a + b, passed) for k in range(least, min(b, passed) + 1)
        ]
        summed = [0.0] * (len(chances) + len(shares) - 1)
        for offset, share in enumerate(shares):
            for total, chance in enumerate(chances):
                summed[offset + total] += share * chance
        chances, seen = summed, seen + passed_b - least
    return min(1.0, 2 * min(sum(chances[: seen + 1]), sum(chances[seen:])))


def grouped(outcomes: Iterable[Outcome], key: Callable[[Outcome], K]) -> dict[K, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[key(outcome)].append(outcome)
    return dict(groups)


def _spread(values: Sequence[float]) -> Spread:
    return Spread(total=sum(values), mean=fmean(values), median=median(values), most=max(values))
