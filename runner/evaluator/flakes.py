"""Running tests again, to tell a flake from a regression or a fix."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from runner.evaluator.observation import Observation
from runner.evaluator.observer import Observer, Question
from runner.evaluator.rules.sides import STATUS, Flakes, Side, green

RERUNS = 3
"""Of the suspects alone, on each side."""
FULL_RERUNS = 5
"""Of the whole check, and only once a result has varied: a test may depend on those before it."""
BASE_RERUNS = 4
"""Of the tests that are red on the base, in one sandbox."""
SLOW_SECONDS = 30
"""A run that takes longer may hold a test that hangs, so it is repeated sparingly."""
MAX_SUSPECTS = 20
"""More than this do not fail together by chance."""


def find_flakes(
    observer: Observer, base: Question, candidates: Mapping[Side, Question], suspects: Mapping[str, Side]
) -> Flakes:
    if not 0 < len(suspects) <= MAX_SUSPECTS:
        return Flakes()
    tests = set(suspects)
    sides = [replace(base, lasting=False), *(candidates[side] for side in sorted(set(suspects.values())))]
    only = None if STATUS in tests else tuple(sorted(tests))
    first = observer.see(sides)
    brief = [
        side.hurried(first[0]) if _hung(seen, first[0]) else side
        for side, seen in zip(sides, first, strict=True)
    ]
    alone = _repeat(observer, brief, only, range(1, RERUNS + 1))
    on_base = _varied(tests, alone[0])
    unsettled = {
        test for one, more in zip(first, alone, strict=True) for test in _varied(tests, [one, *more])
    }
    if unsettled <= on_base:
        return Flakes(frozenset(on_base), _passed_in_any(on_base, chain(*alone[1:])))

    more = _repeat(observer, sides, None, range(RERUNS + 1, RERUNS + 1 + FULL_RERUNS))
    whole = [[one, *others] for one, others in zip(first, more, strict=True)]
    on_candidate = {test for runs in alone[1:] + whole[1:] for test in _varied(tests, runs)}
    return Flakes(frozenset(on_base | _varied(tests, whole[0])), frozenset(on_candidate))


def rerun_red_tests(base: Question, seen: Observation) -> list[Question]:
    """A test that is red on the base by chance is no evidence. These belong to the baseline, and last."""
    cases = (seen.tests or {}).items()
    red = sorted(test for test, case in cases if case.outcome == "failed" and test != case.path)
    if not 0 < len(red) <= MAX_SUSPECTS or seen.timed_out:
        return []
    runs = 1 if seen.seconds > SLOW_SECONDS else BASE_RERUNS
    return [replace(base, only=tuple(red), repeat=-1 - run) for run in range(runs)]


def red_by_chance(observer: Observer, base: Question) -> frozenset[str]:
    reruns = rerun_red_tests(base, observer.see([base])[0])
    return _passed_in_any(reruns[0].only or (), observer.see(reruns)) if reruns else frozenset()


def _hung(seen: Observation, base: Observation) -> bool:
    """Whether it is red, and took so much longer than the base that it must have waited for a test."""
    return not green(seen) and seen.seconds > base.seconds + SLOW_SECONDS


def _passed_in_any(tests: Collection[str], runs: Iterable[Observation]) -> frozenset[str]:
    return frozenset(test for run in runs for test in tests if _passed(test, run))


def _repeat(
    observer: Observer, sides: Sequence[Question], only: tuple[str, ...] | None, runs: range
) -> list[list[Observation]]:
    asked = [observer.ask([replace(side, only=only, repeat=run) for run in runs]) for side in sides]
    return [[answer.result() for answer in answers] for answers in asked]


def _varied(tests: Collection[str], runs: Sequence[Observation]) -> set[str]:
    return {test for test in tests if {_passed(test, run) for run in runs} >= {True, False}}


def _passed(test: str, run: Observation) -> bool | None:
    if test == STATUS:
        return green(run)
    case = (run.tests or {}).get(test)
    return None if case is None or case.outcome == "skipped" else case.outcome == "passed"
