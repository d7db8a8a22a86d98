"""One run: the agent works, a fresh sandbox judges, and the work ends on a branch with a verdict.
This is the only place where the agent and the evaluator meet."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from runner.acceptance.consulting import Consultant
from runner.acceptance.steps import agree_on_tests, grade_last_attempt
from runner.agent.models import ModelSource
from runner.agent.shipping import warm_up
from runner.agent.workbench import Submission, Workbench
from runner.branch import branch_name, refuse_blocked_name, refuse_to_continue, save_work, tree_to_continue
from runner.environment.layer import Watch
from runner.errors import InputError
from runner.evaluator.evaluator import Evaluator
from runner.evaluator.feedback import feedback, same_failure
from runner.host import Host, granted_secrets
from runner.job import Job, reopen_job
from runner.lifecycle import announce, attempt, new_run, stopping
from runner.record.events import Attempt, Installed, Started, Stopped
from runner.record.judgement import Judgement
from runner.record.log import Record
from runner.record.masking import Mask
from runner.record.result import Result
from runner.request import Request
from runner.strength import measure_strength
from runner.task.overlays import refuse_readable
from runner.workplace import Workplace
from runner.workspace.tree import Tree
from sandboxes.protocol import Sandbox

if TYPE_CHECKING:
    from runner.agent.agent import Agent


def run(request: Request, host: Host, run_id: str | None = None) -> Result:
    with new_run(request, host.listener, run_id) as (job, record):
        refuse_readable(job.task, job.contract, job.store)
        refuse_blocked_name(job)
        model, secrets = host.load_model(job), granted_secrets(job.settings)
        consultant, record.mask = Consultant.of(job, model), Mask(secrets)
        with stopping(record):
            try:
                job = agree_on_tests(job, consultant, host)
            finally:
                announce(job, record, "run", model.name, branch_name(job.contract.title, record.id))
                consultant.bill(record)
            _work(job, record, host, model, job.contract.start, None)
        return save_work(job, record)


def resume(folder: Path, comment: str | None, flags: dict[str, Any], host: Host) -> Result:
    """Go on with a stored run, on the same branch."""
    record = Record(folder, host.listener)
    if not record.last(Started):
        raise InputError(f"{record.id} has not started, so there is nothing to go on with.")
    with record, reopen_job(folder, flags) as job:
        refuse_to_continue(job, record)
        model, record.mask = host.load_model(job), Mask(granted_secrets(job.settings))
        with stopping(record):
            announce(job, record, "continue", model.name, record.branch)
            _work(job, record, host, model, tree_to_continue(job, record), comment)
        return save_work(job, record)


def _work(job: Job, record: Record, host: Host, model: ModelSource, tree: str, comment: str | None) -> None:
    record.phase("setting up")
    environment, secrets = job.environment(record.tell), granted_secrets(job.settings)
    with (
        job.evaluator(environment, secrets) as evaluator,
        Workplace(job, environment, tree, secrets, record) as place,
    ):
        if passing := evaluator.already_passing():
            record.tell(f"Given tests that pass already, and so show nothing: {', '.join(passing[:10])}")
        bench = _workbench(place, evaluator, record, host, secrets)
        warm_up(place.sandbox)
        model.load()
        from runner.agent.agent import Agent

        with Agent(model, bench, record, job.contract, job.settings) as agent:
            try:
                stopped = _attempts(agent, evaluator, record, job.contract.limits.stalled_attempts, comment)
            except BaseException:
                agent.snapshot()
                raise
            if stopped.stop != "submitted":
                last, files = record.last(Attempt), agent.snapshot()
                if stopped.stop != "interrupted" and not (last and last.tree == files.id):
                    attempt(evaluator, record, files)
    if stopped.stop != "interrupted":
        grade_last_attempt(job, Consultant.of(job, model), record)
        measure_strength(job, place.environment, record, coverage_by_default=True)
    record.add(stopped)


def _workbench(
    place: Workplace, evaluator: Evaluator, record: Record, host: Host, secrets: dict[str, str]
) -> Workbench:
    def advise(tree: Tree) -> tuple[str, bool]:
        judgement = evaluator.advise(tree)
        return feedback(judgement), judgement.verdict == "fail"

    def add_dependency(package: str, watch: Watch) -> Sandbox:
        place.restart(place.environment.adding(package, watch), watch)
        evaluator.use(place.environment, package)
        record.add(Installed(package=package))
        return place.sandbox

    return Workbench(
        sandbox=place.sandbox,
        files=place.files,
        advise=advise,
        add_dependency=add_dependency,
        secrets=secrets,
        ask_user=host.ask,
        tools=host.tools,
        stop=host.stop,
    )


def _attempts(
    agent: "Agent", evaluator: Evaluator, record: Record, patience: int, told: str | None
) -> Stopped:
    """Hidden tests never steer: only the visible judgements are read here."""
    seen: list[Judgement] = []
    record.phase("working")
    while isinstance(step := agent.work(told), Submission):
        last, tree = record.last(Attempt), agent.snapshot()
        # A run that goes on may repeat the submission at which it stopped.
        if not last or (last.turn, last.tree) != (step.turn, tree.id) or last.recorded.verdict == "error":
            last = attempt(evaluator, record, tree, step.summary)
        seen.append(last.visible)
        if stopped := _stop_after(seen, patience):
            return stopped
        told = feedback(last.visible)
        record.phase("working")
    return step


def _stop_after(seen: list[Judgement], patience: int) -> Stopped | None:
    *earlier, now = seen
    match now.verdict:
        case "pass":
            return Stopped(stop="submitted")
        case "review" if any(one.verdict == "review" for one in earlier):
            return Stopped(stop="submitted")
        case "error":
            return Stopped(stop="error", detail=str(now.reasons[0]))
        case "fail" if len(seen) >= patience and all(same_failure(now, one) for one in seen[-patience:]):
            return Stopped(stop="stalled", detail=f"{patience} attempts in a row failed in the same way.")
    return None
