"""One run: the agent works, a fresh sandbox judges, and the work ends on a branch with a verdict.
This is the only place where the agent and the evaluator meet."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from runner.acceptance.consulting import Consultant
from runner.acceptance.steps import agree_on_tests, grade_last_attempt
from runner.agent.models import ModelSource
from runner.agent.shipping import warm_up
from runner.agent.workbench import Submission, Workbench
from runner.branch import branch_name, refuse_to_continue, save_work, tree_to_continue
from runner.evaluator.evaluator import Evaluator
from runner.evaluator.feedback import feedback, same_failure
from runner.host import Host, granted_secrets
from runner.job import Job, reopen_job
from runner.lifecycle import announce, attempt, new_run, stopping
from runner.record.events import Attempt, Started, Stopped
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
        refuse_readable(job.task, job.contract.overlays, job.store, job.contract.base)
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
    with Record(folder, host.listener) as record, reopen_job(folder, flags) as job:
        refuse_to_continue(job, record)
        model, record.mask = host.load_model(job), Mask(granted_secrets(job.settings))
        with stopping(record):
            announce(job, record, "continue", model.name, record.all(Started)[-1].branch)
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
            record.tell(
                f"{len(passing)} of the given tests pass already, and show nothing: {', '.join(passing[:10])}"
            )

        def advise(tree: Tree) -> tuple[str, bool]:
            judgement = evaluator.advise(tree)
            return feedback(judgement), judgement.verdict == "fail"

        def add_dependency(package: str) -> Sandbox:
            place.restart(place.environment.adding(package))
            evaluator.use(place.environment, package)
            return place.sandbox

        bench = Workbench(
            sandbox=place.sandbox,
            files=place.files,
            advise=advise,
            add_dependency=add_dependency,
            secrets=secrets,
            ask_user=host.ask,
            tools=host.tools,
            stop=host.stop,
        )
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


def _attempts(
    agent: "Agent", evaluator: Evaluator, record: Record, patience: int, told: str | None
) -> Stopped:
    """Hidden tests never steer: only the visible judgements are read here."""
    seen = []
    record.phase("working")
    while isinstance(step := agent.work(told), Submission):
        last = record.last(Attempt)
        judged_before_a_stop = last and last.turn == step.turn and last.visible.verdict != "error"
        if not (last and judged_before_a_stop and last.tree == agent.snapshot().id):
            last = attempt(evaluator, record, agent.snapshot(), step.summary)
        now, seen = last.visible, [*seen, last.visible]
        if now.verdict == "error":
            return Stopped(stop="error", detail=" ".join(str(reason) for reason in now.reasons[:1]))
        if now.verdict == "pass" or (
            sum(one.verdict == "review" for one in seen) > 1 and now.verdict == "review"
        ):
            return Stopped(stop="submitted")
        if (
            now.verdict == "fail"
            and len(seen) >= patience
            and all(same_failure(now, one) for one in seen[-patience:])
        ):
            return Stopped(stop="stalled", detail=f"{patience} attempts in a row failed in the same way.")
        told = feedback(now)
        record.phase("working")
    return step
