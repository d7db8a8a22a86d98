"""Running a batch's trials, several at a time, within its budget."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field

from runner.batch.trials import Batch, Outcome, Plan, Trial
from runner.errors import InputError, explain
from runner.home import home
from runner.host import Host
from runner.record.events import Gated, Started
from runner.record.log import Record
from runner.record.result import Result, result_of
from runner.request import Request
from runner.review.tidy import discard_quietly
from runner.run import run

Place = Callable[[Request, Host, str], Result]
"""Where a run with a given id happens: `run` itself, or a cluster. Either leaves its record here."""


@dataclass(frozen=True)
class Pace:
    jobs: int
    budget: float | None = None
    """No trial starts once this is spent. Those under way end within their own limits."""
    place: Place = run
    host: Host = field(default_factory=Host)


def perform(batch: Batch, pace: Pace, ended: Callable[[Outcome], None]) -> None:
    todo = batch.todo[::-1]
    running: set[Future[Outcome]] = set()

    def can_start() -> bool:
        return bool(todo) and (pace.budget is None or batch.spent_usd < pace.budget)

    def collect() -> None:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            batch.keep(future.result())
            running.remove(future)
            ended(future.result())

    with ThreadPoolExecutor(pace.jobs) as pool:
        try:
            while running or can_start():
                if len(running) < pace.jobs and can_start():
                    trial = todo.pop()
                    running.add(pool.submit(_try, batch.plan, trial, batch.ended.get(trial.id), pace))
                else:
                    collect()
        except BaseException:
            pace.host.stop.set()
            while running:
                collect()
            raise


def _try(plan: Plan, trial: Trial, earlier: Outcome | None, pace: Pace) -> Outcome:
    folder = home("runs") / trial.id
    wasted = earlier.wasted_usd if earlier else 0
    try:
        if folder.exists():
            if stale := _stored(trial):
                if stale.verdict not in ("error", None) and (folder / "result.json").exists():
                    return _outcome(trial, stale, wasted)  # It ended just as the batch was killed.
                wasted += stale.cost_usd or 0
            discard_quietly(folder)
        result = pace.place(plan.request(trial), pace.host, trial.id)
    except Exception as error:  # One trial must not end the batch.
        result = _never_ran(plan, trial, explain(error))
    return _outcome(trial, result, wasted)


def _stored(trial: Trial) -> Result | None:
    with suppress(InputError, FileNotFoundError):
        record = Record(home("runs") / trial.id)
        return result_of(record) if record.last(Started) else None
    return None


def _outcome(trial: Trial, result: Result, wasted: float) -> Outcome:
    calls = Record(result.run_dir).all(Gated) if result.turns else []
    about = {
        "task": trial.entry.name,
        "repeat": trial.repeat,
        "asked_model": trial.model,
        "wasted_usd": wasted,
    }
    return Outcome.model_validate(dict(result) | about | {"gated_calls": [call.name for call in calls]})


def _never_ran(plan: Plan, trial: Trial, why: str) -> Result:
    return Result(
        run_id=trial.id,
        title=trial.entry.name,
        model=trial.model,
        batch=plan.id,
        started_at=time.time(),
        verdict="error",
        first_attempt="error",
        stop="error",
        reasons=(why,),
        run_dir=home("runs") / trial.id,
    )
