"""A batch from its plan to its files, shown on the terminal as it goes."""

from contextlib import nullcontext
from pathlib import Path

from runner.batch.cluster import dask_cluster
from runner.batch.conclusions import summarise
from runner.batch.files import write_files, write_run_report
from runner.batch.performing import Pace, perform
from runner.batch.trials import Batch, Outcome, Plan, open_batch
from runner.batch.views import progress
from runner.review.screen import note
from runner.run import run


def conduct(
    plan: Plan, jobs: int, *, out: Path | None = None, budget: float | None = None, cluster: str | None = None
) -> tuple[Batch, bool]:
    """The batch, and whether it was interrupted."""
    with open_batch(plan, out) as batch, dask_cluster(cluster) if cluster else nullcontext(run) as place:
        if batch.plan.model_dump(exclude={"id"}) != plan.model_dump(exclude={"id"}):
            note("This batch goes on with the tasks and options that it began with.")
        interrupted = False
        with progress(batch) as show:

            def ended(outcome: Outcome) -> None:
                show(outcome)
                if budget is not None and outcome.cost_usd is None:
                    note("That trial's cost is unknown, so the budget cannot count it.")
                write_run_report(batch, outcome)

            try:
                perform(batch, Pace(jobs, budget, place), ended)
            except KeyboardInterrupt:
                interrupted = True
        write_files(batch, summarise(batch))
        return batch, interrupted
