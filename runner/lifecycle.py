"""What `run` and `verify` share: a record that starts, says what it does, and ends in a true status."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from runner.errors import InputError, explain
from runner.evaluator.evaluator import Evaluator
from runner.job import Job, open_job
from runner.record.events import Attempt, FileChange, Saved, Started, Stopped, Turn
from runner.record.log import Listener, Record
from runner.request import Request
from runner.workspace import folders
from runner.workspace.tree import Tree


@contextmanager
def new_run(
    request: Request, listener: Listener | None, run_id: str | None = None
) -> Iterator[tuple[Job, Record]]:
    """Input that is refused leaves no run behind."""
    record = Record.new(listener, run_id)
    try:
        with record, open_job(request, record.folder) as job:
            yield job, record
    except BaseException as error:
        if _is_a_refusal(error, record):
            folders.remove(record.folder)
        raise


def announce(
    job: Job,
    record: Record,
    command: Literal["run", "verify", "continue"],
    model: str | None,
    branch: str | None,
) -> None:
    job.terms.write(record.folder)
    sandbox = "none"
    try:
        sandbox = job.engine.name
    finally:  # Having no engine is an `error` with a record, like any other.
        record.add(
            Started(
                command=command,
                contract=job.contract,
                model=model,
                sandbox=sandbox,
                branch=branch,
                grants=job.settings.grants,
                batch=job.terms.request.batch,
                source=job.task.source,
            )
        )
    if sandbox == "bubblewrap" and not job.settings.sandbox:
        record.tell("No Docker engine answers, so the sandbox is bubblewrap.")
    if command == "run" and not job.terms.request.include_uncommitted and job.store.repo.is_dirty():
        record.tell("The checkout has uncommitted changes. The run starts from the commit, without them.")
    for notice in job.notices:
        record.tell(notice)


@contextmanager
def stopping(record: Record) -> Iterator[None]:
    """Turn a failure, or Ctrl-C, into the run's stop, so that its work is still saved."""
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        if _is_a_refusal(error, record):
            raise
        if isinstance(error, KeyboardInterrupt):
            record.add(Stopped(stop="interrupted"))
        else:
            record.add(Stopped(stop="error", detail=explain(error)))


def _is_a_refusal(error: BaseException, record: Record) -> bool:
    """Whether it came too early for there to be a run."""
    return not record.last(Started) or (isinstance(error, InputError) and not record.last(Turn))


@contextmanager
def uninterrupted() -> Iterator[None]:
    """For saving work. It takes moments, and the run ends after it anyway."""
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    on_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.signal(number, lambda *_: None) for number in stops if on_main}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def attempt(evaluator: Evaluator, record: Record, tree: Tree, summary: str = "") -> Attempt:
    record.phase("judging")
    visible, recorded = evaluator.judge(tree)
    turn = record.last(Turn)
    made = Attempt(
        turn=turn.number if turn else 0, tree=tree.id, summary=summary, visible=visible, recorded=recorded
    )
    record.add(made)
    return made


def save_diff(
    job: Job, record: Record, tree: str, commit: str | None = None, branch: str | None = None
) -> None:
    store, base = job.store, job.contract.base
    counts = store.line_counts(base, tree)
    files = tuple(FileChange(path=path, added=added, removed=removed) for path, added, removed in counts)
    # A binary file is encoded in a patch, where a secret in it could not be masked.
    binaries = (store.tree(tree).text(file.path) for file in files if file.added is None)
    has_secret = job.settings.granted("secret") and any(record.mask.text(it) != it for it in binaries)
    patch = store.diff(base, tree, *(() if has_secret else ("--binary",))).decode(errors="surrogateescape")
    (record.folder / "diff.patch").write_bytes(record.mask.text(patch).encode(errors="surrogateescape"))
    record.add(Saved(tree=tree, commit=commit, branch=branch, files=files))
