"""What a batch can settle before its first trial: keys, set-ups, baselines and approvals."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from runner.acceptance.consulting import Consultant
from runner.acceptance.steps import agree_on_tests
from runner.agent.models import SCRIPTED, choose_model
from runner.batch.trials import Plan
from runner.home import home
from runner.host import Host
from runner.job import open_job
from runner.request import Request
from runner.settings import load_settings
from runner.task.overlays import refuse_readable


def check_models(plan: Plan) -> None:
    """A missing key would fail every trial alike, so it is refused at once."""
    named_by_tasks = any(entry.request and "model" in entry.request.task.settings for entry in plan.entries)
    for model in plan.models:
        settings = load_settings(plan.template.flags | {"model": model})
        if (settings.model or "").lower() not in SCRIPTED and (settings.model or not named_by_tasks):
            choose_model(settings, replay=None, solution=None)


def prepare(request: Request, host: Host, tell: Callable[[str], None]) -> None:
    with tempfile.TemporaryDirectory(dir=home("batches")) as folder, open_job(request, Path(folder)) as job:
        refuse_readable(job.task, job.contract, job.store)
        job = agree_on_tests(job, Consultant.of(job, host.load_model(job)), host)
        with job.evaluator(job.environment(tell)) as evaluator:
            evaluator.baseline()
            if passing := evaluator.already_passing():
                tell(f"Given tests that pass already: {', '.join(passing[:10])}")
