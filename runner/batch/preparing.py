"""What a batch can settle before its first trial: keys, set-ups, baselines and approvals."""

from runner.acceptance.consulting import Consultant
from runner.acceptance.steps import agree_on_tests
from runner.agent.models import SCRIPTED, choose_model
from runner.batch.trials import Plan, Trial, spent_on
from runner.errors import InputError, RunError
from runner.host import Host
from runner.job import scratch_job
from runner.record.log import Record
from runner.review.text import money
from runner.settings import load_settings
from runner.task.overlays import refuse_readable
from sandboxes.protocol import SandboxError


def check_models(plan: Plan) -> None:
    """A missing key would fail every trial alike, so it is refused at once."""
    named_by_tasks = any(entry.request and "model" in entry.request.task.settings for entry in plan.entries)
    for model in plan.models:
        settings = load_settings(plan.template.flags | {"model": model})
        if (settings.model or "").lower() not in SCRIPTED and (settings.model or not named_by_tasks):
            choose_model(settings, replay=None, solution=None)


def prepare(plan: Plan, host: Host, budget: float | None) -> int:
    """How many of its tasks are ready."""
    ready = 0
    for trial in {trial.entry.name: trial for trial in plan.trials()}.values():
        if budget is not None and spent_on(plan.bills) >= budget:
            host.tell("The budget is spent.")
            break
        host.tell(f"Preparing {trial.entry.name}.")
        try:
            prepare_trial(plan, trial, host)
            ready += 1
        except (InputError, RunError, SandboxError) as error:
            host.tell(f"{trial.entry.name} is not ready: {error}")
    host.tell(f"{ready} of {len(plan.entries)} tasks are ready, for {money(spent_on(plan.bills))}.")
    return ready


def prepare_trial(plan: Plan, trial: Trial, host: Host) -> None:
    with scratch_job(plan.request(trial)) as job:
        refuse_readable(job.task, job.contract, job.store)
        consultant = Consultant.of(job, host.load_model(job))
        try:
            job = agree_on_tests(job, consultant, host)
        finally:
            if job.task.examples or job.task.properties:
                with Record.create(plan.bills / trial.id) as bill:
                    consultant.bill(bill)
        with job.evaluator(job.environment(host.tell)) as evaluator:
            evaluator.baseline()
            if passing := evaluator.already_passing():
                host.tell(f"Given tests that pass already: {', '.join(passing[:10])}")
