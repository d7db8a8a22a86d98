"""A verdict on a change that anyone made, with no model and no key."""

from collections.abc import Sequence

from runner.acceptance.steps import without_a_model
from runner.errors import InputError
from runner.job import Job, find_repo
from runner.lifecycle import announce, attempt, new_run, save_diff, stopping
from runner.record.events import Stopped
from runner.record.log import Listener
from runner.record.result import Result, store_result
from runner.request import Request
from runner.strength import measure_strength
from runner.workspace.sources import working_tree
from runner.workspace.tree import Tree


def verify(
    request: Request,
    *,
    head: str | None = None,
    patch: bytes | None = None,
    added: Sequence[str] = (),
    listener: Listener | None = None,
) -> Result:
    """Judge the commit `head`, or `patch`, or with neither the working tree. `added` are the packages that
    the agent who made it installed."""
    if head and patch is not None:
        raise InputError("Give --head or --patch, not both.")
    if head:
        repo = find_repo(request)
        repo.fetch_files(commit := repo.commit(head))
        request = request.model_copy(update={"base": repo.merge_base(repo.commit(request.base), commit)})
    if not request.task.title:
        title = f"Verify {head or ('the working tree' if patch is None else 'a patch')}"
        request = request.model_copy(update={"task": request.task.model_copy(update={"title": title})})

    with new_run(request, listener) as (job, record):
        job = without_a_model(job)
        tree = job.with_given_tests(_candidate(job, head and commit, patch))
        with stopping(record):
            announce(job, record, "verify", model=None, branch=None)
            environment = job.environment(record.tell, added)
            with job.evaluator(environment) as evaluator:
                for package in added:
                    evaluator.use(environment, package)
                attempt(evaluator, record, tree)
            measure_strength(job, environment, record, coverage_by_default=False)
            record.add(Stopped(stop="submitted"))
        save_diff(job, record, tree.id)
        return store_result(record)


def _candidate(job: Job, commit: str | None, patch: bytes | None) -> Tree:
    if commit:
        return job.store.tree(commit)
    if patch is not None:
        return job.store.apply(job.store.tree(job.contract.base), patch, "The patch")
    return working_tree(job.store)
