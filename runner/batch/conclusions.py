"""What trials add up to: a batch's summary, a comparison, a suite's faults, and the best of some repeats."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from runner.batch.statistics import Figures, Score, chance_of_noise, figures, grouped
from runner.batch.trials import Batch, Outcome
from runner.errors import InputError
from runner.frozen import Frozen
from runner.record.judgement import WORST_FIRST

NOISE = 0.05


class Summary(Frozen):
    batch: str
    out: Path
    total: int
    not_run: int
    """Trials that the budget or an interruption left without a verdict."""
    spent_usd: float
    """All that is known, with preparing and the tries that were run again."""
    overall: Figures | None
    by_model: dict[str, Figures]


class Flip(Frozen):
    task: str
    a: Score
    b: Score


class Comparison(Frozen):
    tasks: int
    a: Figures
    b: Figures
    worse: tuple[Flip, ...]
    better: tuple[Flip, ...]
    unpaired: tuple[str, ...]
    p_value: float
    conclusion: Literal["better", "worse", "within noise", "cannot tell"]
    """Of B. Nothing can be told while either side has an error, or B lacks a trial or one of A's tasks."""


def judged(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.verdict]


def model_of(outcome: Outcome) -> str:
    return outcome.asked_model or outcome.model or "default"


def summarise(batch: Batch) -> Summary:
    done = judged(batch.outcomes)
    return Summary(
        batch=batch.plan.id,
        out=batch.folder,
        total=len(batch.trials),
        not_run=len(batch.trials) - len(done),
        spent_usd=batch.spent_usd,
        overall=figures(done) if done else None,
        by_model={model: figures(trials) for model, trials in grouped(done, model_of).items()},
    )


def compare(name_a: str, name_b: str) -> Comparison:
    (a, _), (b, b_is_whole) = _side(name_a), _side(name_b)
    shared = [task for task in a if task in b]
    if not shared:
        raise InputError(f"{name_a} and {name_b} have no task in common.")
    pairs = [Flip(task=task, a=_score(a[task]), b=_score(b[task])) for task in shared]
    gains = [flip.b[0] * flip.a[1] - flip.a[0] * flip.b[1] for flip in pairs]
    lead = sum(gain / (flip.a[1] + flip.b[1]) for gain, flip in zip(gains, pairs, strict=True))
    sides = [figures([outcome for task in shared for outcome in side[task]]) for side in (a, b)]
    p_value = chance_of_noise((flip.a, flip.b) for flip in pairs)
    whole = b_is_whole and len(shared) == len(a) and not any(side.verdicts["error"] for side in sides)
    beyond_noise: Literal["better", "worse"] = "better" if lead > 0 else "worse"
    return Comparison(
        tasks=len(shared),
        a=sides[0],
        b=sides[1],
        worse=tuple(flip for gain, flip in zip(gains, pairs, strict=True) if gain < 0),
        better=tuple(flip for gain, flip in zip(gains, pairs, strict=True) if gain > 0),
        unpaired=tuple(sorted(a.keys() ^ b.keys())),
        p_value=p_value,
        conclusion="cannot tell" if not whole else beyond_noise if p_value < NOISE else "within noise",
    )


def faults(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The trials that show a task to be invalid: its solution must pass, and doing nothing must fail."""
    return [
        outcome
        for outcome in outcomes
        if outcome.verdict != {"oracle": "pass", "noop": "fail"}[model_of(outcome)]
    ]


def best(outcomes: Sequence[Outcome]) -> Outcome:
    """By verdict and then by the smaller diff. Hidden tests never choose."""

    def rank(outcome: Outcome) -> tuple[int, int]:
        last = outcome.attempts[-1] if outcome.attempts else None
        changed_by_hidden_tests = last and last.verdict != last.visible_verdict
        verdict = last.visible_verdict if last and changed_by_hidden_tests else outcome.verdict
        lines = sum((file.added or 1) + (file.removed or 0) for file in outcome.files)
        # A change that failed is more use than none at all.
        return -WORST_FIRST.index(verdict) if verdict not in ("error", None) else 1, lines if lines else 2**62

    return min(outcomes, key=rank)


def _score(trials: Sequence[Outcome]) -> Score:
    return sum(trial.verdict == "pass" for trial in trials), len(trials)


def _side(name: str) -> tuple[dict[str, list[Outcome]], bool]:
    """`FOLDER` or `FOLDER@MODEL`: its trials by task, and whether all have ended."""
    folder, model = (name, None) if Path(name).exists() or "@" not in name else name.split("@", 1)
    batch = Batch.named(folder)
    models = grouped(judged(batch.outcomes), model_of)
    if len(batch.plan.models) > 1 and model not in models:
        raise InputError(
            f"Say which model of {folder} to compare, as in {folder}@MODEL: {', '.join(models)}."
        )
    trials = models.get(model, []) if model else judged(batch.outcomes)
    whole = len(trials) * len(batch.plan.models) == len(batch.trials)
    return grouped(trials, lambda outcome: outcome.task), whole
