from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from runner.batch.conclusions import best
from runner.batch.statistics import chance_of_noise, figures, rate
from runner.batch.trials import Outcome

scores = st.integers(1, 3).flatmap(lambda trials: st.tuples(st.integers(0, trials), st.just(trials)))


def trial(task, verdict, visible=None, lines=1, **more):
    fields = {
        "run_id": "",
        "title": "",
        "model": "m",
        "asked_model": "m",
        "batch": "",
        "started_at": 0,
        "task": task,
        "repeat": 1,
        "run_dir": "",
        "stop": "submitted",
        "verdict": verdict,
        "first_attempt": verdict,
        "files": [{"path": "a", "added": lines, "removed": 0}],
        "attempts": [{"verdict": verdict, "visible_verdict": visible or verdict, "tree": "", "turn": 1}],
    }
    return Outcome.model_validate(fields | more)


def test_without_repeats_the_interval_is_wilsons():
    # 81 of 263, from Newcombe (1998), Statistics in Medicine 17.
    found = rate([(1, 1)] * 81 + [(0, 1)] * 182)
    assert (found.low, found.high) == approx((0.2553, 0.3662), abs=1e-4)


def test_repeats_that_always_agree_add_no_certainty():
    once, often = rate([(1, 1), (1, 1), (0, 1)]), rate([(50, 50), (50, 50), (0, 50)])
    assert (often.low, often.high) == approx((once.low, once.high))


def test_review_and_error_stay_in_the_total():
    trials = [trial("a", verdict) for verdict in ("pass", "review", "error")]
    trials += [
        trial("b", "pass"),
        trial("b", "pass", first_attempt="fail"),
        trial("b", "pass", failed_actions=1),
    ]
    found = figures(trials)
    assert found.verdicts == {"pass": 4, "review": 1, "fail": 0, "error": 1}
    assert (found.final.rate, found.first_attempt.rate, found.clean.rate) == approx((4 / 6, 3 / 6, 2 / 6))
    assert found.repeats_differ["verdict"] == ("a",)
    assert figures([*trials, trial("a", "fail", cost_usd=None)]).cost_usd is None


@given(st.lists(st.lists(st.booleans(), min_size=4, max_size=4), min_size=1, max_size=3), st.integers(1, 4))
def test_pass_at_k_is_what_counting_every_draw_gives(tasks, k):
    found = figures([trial(str(n), "pass" if ok else "fail") for n, task in enumerate(tasks) for ok in task])
    draws = [draw for task in tasks for draw in combinations(task, k)]
    assert found.pass_at_k[k] == approx(sum(map(any, draws)) / len(draws))
    assert found.pass_all_k[k] == approx(sum(map(all, draws)) / len(draws))


@given(st.lists(st.tuples(scores, scores), min_size=1, max_size=3))
def test_the_p_value_is_what_trying_every_relabelling_gives(pairs):
    draws = [combinations([1] * (x + y) + [0] * (a + b - x - y), b) for (x, a), (y, b) in pairs]
    totals = [sum(map(sum, draw)) for draw in product(*draws)]
    seen = sum(y for _, (y, _) in pairs)
    tail = min(sum(total <= seen for total in totals), sum(total >= seen for total in totals))
    assert chance_of_noise(pairs) == approx(min(1, 2 * tail / len(totals)))


@pytest.mark.parametrize(
    ("chosen", "other"),
    [
        (trial("a", "pass", lines=9), trial("a", "review", lines=2)),
        (trial("a", "pass", lines=2), trial("a", "pass", lines=9)),
        (trial("a", "fail", visible="pass", lines=2), trial("a", "pass", lines=9)),
        (trial("a", "fail"), trial("a", "error")),
    ],
)
def test_the_best_is_by_visible_verdict_then_by_size(chosen, other):
    assert best([chosen, other]) is best([other, chosen]) is chosen
