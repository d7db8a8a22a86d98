"""What is measured of a run's last attempt once it is green. None of it can turn a verdict into `pass`."""

from runner.environment.setup import Environment
from runner.errors import explain
from runner.evaluator.strength.measure import measure
from runner.job import Job
from runner.record.events import Attempt, Measured
from runner.record.log import Record


def measure_strength(
    job: Job, environment: Environment, record: Record, *, coverage_by_default: bool
) -> None:
    last, settings = record.last(Attempt), job.settings
    if not last:
        return
    green = last.visible.verdict in ("pass", "review")
    coverage = coverage_by_default and green if settings.coverage is None else settings.coverage
    derived = any(overlay.author == "derived" for overlay in job.contract.overlays)
    mutation = green and (derived if settings.mutation is None else settings.mutation)
    if not (coverage or mutation):
        return
    record.phase("measuring the tests")
    tree = job.store.tree(last.tree)
    try:
        strength = measure(environment, job.store, job.contract, tree, coverage=coverage, mutation=mutation)
    except Exception as error:  # It informs, and never blocks.
        record.tell(f"The tests' strength could not be measured: {explain(error)}")
    else:
        record.add(Measured(tree=last.tree, strength=strength))
