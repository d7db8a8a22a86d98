"""A batch on a terminal."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from runner.batch.conclusions import Comparison, Summary, model_of
from runner.batch.statistics import Figures, Rate
from runner.batch.trials import Batch, Outcome
from runner.review.screen import Fact, Line, Screen, fact_lines, spaced
from runner.review.text import count, duration, model_name, money, one_line, some


@contextmanager
def progress(batch: Batch) -> Iterator[Callable[[Outcome], None]]:
    """A line for each trial as it ends and, on a terminal, a bar under them."""
    screen, total = Screen(sys.stderr), len(batch.trials)
    done = total - len(batch.todo)
    models = ", ".join(model_name(model) if model else "the default model" for model in batch.plan.models)
    grants = ", ".join(batch.plan.template.flags.get("grants", ())) or "none by flag"
    shape = f"{count(len(batch.plan.entries), 'task')} × {count(batch.plan.repeats, 'repeat')} with {models}"
    screen.print(
        [
            Line("batch   ", f"{shape}; {total - done:,} to run"),
            Line("grants  ", grants),
            Line("out     ", str(batch.folder)),
        ]
    )
    bar = None
    if screen.is_terminal:
        from rich.progress import Progress

        bar = Progress(console=screen.console, transient=True, redirect_stdout=False)
        row = bar.add_task(f"{done}/{total}", total=total, completed=done)
        bar.start()

    def ended(outcome: Outcome) -> None:
        nonlocal done
        done += 1
        with suppress(OSError):  # A closed terminal must not end a batch that runs overnight.
            screen.print([trial_line(outcome, f"{done}/{total} ")])
            if bar:
                bar.update(row, completed=done, description=f"{done}/{total} {money(batch.spent_usd)}")

    try:
        yield ended
    finally:
        if bar:
            bar.stop()


def trial_line(outcome: Outcome, before: str = "  ") -> Line:
    verdict = outcome.verdict or "interrupted"
    why = f": {one_line(outcome.reasons[0], 200)}" if outcome.reasons and verdict != "pass" else ""
    text = f"{outcome.run_id} {outcome.task} #{outcome.repeat} ({model_of(outcome)}){why}"
    return Line(f"{before}{verdict:<7}", text, label_tone=verdict)


def summary_lines(summary: Summary, outcomes: Sequence[Outcome]) -> list[Line]:
    waiting = [trial_line(outcome) for outcome in outcomes if outcome.verdict in ("review", "error")]
    again = f"Run the command again with --out {summary.out}"
    notes = [
        Fact(
            "not run",
            [f"{count(summary.not_run, 'trial')}. {again} to go on."] if summary.not_run else [],
            "warning",
        ),
        Fact("report", [str(summary.out / "report.html")]),
    ]
    return spaced(
        *(_figure_lines(model_name(model), figures) for model, figures in summary.by_model.items()),
        [Line(text="Needs a person (`runner show RUN` says more):", tone="strong"), *waiting]
        if waiting
        else [],
        fact_lines(notes),
    )


def comparison_lines(found: Comparison) -> list[Line]:
    tones = {"better": "pass", "worse": "fail", "within noise": "strong", "cannot tell": "error"}
    said = (
        "a side has errors, or B lacks trials"
        if found.conclusion == "cannot tell"
        else f"p = {found.p_value:.3g}"
    )
    facts = [
        *(
            Fact(name, [f"{percent(side.final)}; {_counts(side)}"])
            for name, side in (("A", found.a), ("B", found.b))
        ),
        *(
            Fact(
                name,
                [f"{flip.task}: {flip.a[0]}/{flip.a[1]} to {flip.b[0]}/{flip.b[1]}" for flip in flips],
                tone,
            )
            for name, flips, tone in (("worse", found.worse, "bad"), ("better", found.better, "good"))
        ),
        Fact("unpaired", found.unpaired, "warning"),
    ]
    heading = f"B against A on {count(found.tasks, 'task')}: {found.conclusion} ({said})"
    return [Line(text=heading, tone=tones[found.conclusion]), *fact_lines(facts, most=50)]


def percent(rate: Rate) -> str:
    return f"{rate.rate:.0%} (95% interval {rate.low:.0%} to {rate.high:.0%})"


def effort_facts(figures: Figures) -> list[Fact]:
    ks = [k for k in figures.pass_at_k if k in (2, 3, 5, 10) or k == len(figures.pass_at_k) > 1]
    cost, turns = figures.cost_usd, figures.turns.median
    differ = figures.repeats_differ.items()
    return [
        Fact("pass@k", [", ".join(f"@{k} {figures.pass_at_k[k]:.0%}" for k in ks)] if ks else []),
        Fact("pass^k", [", ".join(f"^{k} {figures.pass_all_k[k]:.0%}" for k in ks)] if ks else []),
        Fact("cost", [f"{money(cost.total)}, {money(cost.mean)} a trial" if cost else "unknown"]),
        Fact("median", [f"{turns:g} turn{'s' * (turns != 1)}, {duration(figures.seconds.median)}"]),
        Fact(
            "repeats",
            [f"differ in {name.replace('_', ' ')}: {some(tasks)}" for name, tasks in differ if tasks],
        ),
    ]


def _counts(figures: Figures) -> str:
    return ", ".join(f"{number} {verdict}" for verdict, number in figures.verdicts.items())


def _figure_lines(model: str, figures: Figures) -> Iterator[Line]:
    yield Line(text=f"{model}: {_counts(figures)}, of {count(figures.trials, 'trial')}", tone="strong")
    rates = {"final": figures.final, "first try": figures.first_attempt, "clean": figures.clean}
    yield from fact_lines(
        [*(Fact(name, [percent(rate)]) for name, rate in rates.items()), *effort_facts(figures)]
    )
