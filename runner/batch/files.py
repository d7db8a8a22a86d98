"""What a batch leaves in its folder for people and other programs."""

import csv
import io
import re
from contextlib import suppress
from pathlib import Path

from runner.batch.conclusions import Summary, judged, model_of
from runner.batch.statistics import grouped
from runner.batch.swebench import Instance, prediction
from runner.batch.trials import Batch, Outcome
from runner.batch.views import effort_facts, percent
from runner.errors import InputError, RunError
from runner.review.html import render
from runner.review.report import report_page
from runner.review.stored import StoredRun
from runner.review.text import model_name, one_line
from runner.text import write_whole

_COLUMNS = (
    "task",
    "model",
    "repeat",
    "run_id",
    "verdict",
    "first_attempt",
    "clean",
    "stop",
    "turns",
    "cost_usd",
    "seconds",
    "branch",
)


def write_run_report(batch: Batch, outcome: Outcome) -> None:
    with suppress(InputError, RunError, FileNotFoundError):  # A trial that never ran has no record.
        write_whole(batch.folder / "runs" / f"{outcome.run_id}.html", report_page(StoredRun(outcome.run_dir)))


def write_files(batch: Batch, summary: Summary) -> None:
    done = judged(batch.outcomes)
    write_whole(batch.folder / "summary.json", summary.model_dump_json(indent=2))
    write_whole(batch.folder / "trials.csv", _csv(done))
    page = render(
        Path(__file__).parent / "templates/batch.html",
        plan=batch.plan,
        summary=summary,
        grid={model: _by_task(trials) for model, trials in grouped(done, model_of).items()},
        reported={path.stem for path in batch.folder.glob("runs/*.html")},
        effort_facts=effort_facts,
        percent=percent,
        model_name=model_name,
    )
    write_whole(batch.folder / "report.html", page)
    if isinstance(batch.plan.entries[0].source, Instance):
        _write_predictions(batch, done)


def _by_task(trials: list[Outcome]) -> dict[str, dict[int, Outcome]]:
    return {
        task: {one.repeat: one for one in same} for task, same in grouped(trials, lambda o: o.task).items()
    }


def _write_predictions(batch: Batch, done: list[Outcome]) -> None:
    """The harness takes one prediction for an instance, so each model and repeat has a file."""
    files = grouped(done, lambda outcome: (model_of(outcome), outcome.repeat))
    for (model, repeat), trials in files.items():
        patches = ((one.task, one.run_dir / "diff.patch") for one in trials)
        rows = (
            prediction(task, model, file.read_bytes() if file.exists() else b"") for task, file in patches
        )
        alone = len(batch.plan.models) == batch.plan.repeats == 1
        name = "predictions" if alone else re.sub(r"[^\w.-]", "_", f"predictions-{model}-{repeat}")
        write_whole(batch.folder / f"{name}.jsonl", "".join(rows))


def _csv(outcomes: list[Outcome]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*_COLUMNS, "reason"])
    for outcome in outcomes:
        values = (*(getattr(outcome, name) for name in _COLUMNS), next(iter(outcome.reasons), ""))
        writer.writerow(_cell(value) if isinstance(value, str) else value for value in values)
    return text.getvalue()


def _cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    line = one_line(text)
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line
