"""The run's branch: one commit, whose trailers are written by code."""

import textwrap

from runner.errors import InputError
from runner.job import Job
from runner.lifecycle import save_diff, uninterrupted
from runner.record.events import Attempt, Conversation, Saved, Snapshot, Started, Turn
from runner.record.log import Record
from runner.record.result import Result, result_of, store_result
from runner.task.sections import slug


def branch_name(title: str, run_id: str) -> str:
    return f"runner/{slug(title, 40)}-{run_id}"


def refuse_blocked_name(job: Job) -> None:
    """Git would only refuse once the work was done."""
    if job.store.repo.tip("runner"):
        raise InputError("Git cannot make a branch under runner/ beside your branch `runner`. Rename it.")


def refuse_to_continue(job: Job, record: Record) -> None:
    branch = record.all(Started)[-1].branch
    if not branch:
        raise InputError(f"{record.id} is a `verify`, which has no agent to go on. Start a run instead.")
    derived = any(overlay.author == "derived" for overlay in job.contract.overlays)
    if (job.task.examples or job.task.properties) and not derived and not record.last(Conversation):
        raise InputError(
            f"{record.id} stopped before its tests were derived, and holds no work. Start again."
        )
    if job.store.repo.git.line("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}"):
        raise InputError(f"{branch} is checked out. Switch to another branch, so that the run can move it.")


def tree_to_continue(job: Job, record: Record) -> str:
    """The files as the agent left them, or as a person has since committed them to the branch."""
    saved, turn, tree = record.last(Saved), record.last(Turn), _last_tree(job, record)
    tip = job.store.repo.tip(record.all(Started)[-1].branch or "")
    if not (saved and tip) or saved.tree != tree or tip in _own_commits(record):
        return tree
    if (theirs := job.store.tree(tip).id) == tree:
        return tree
    paths = job.store.touched(tree, theirs)
    record.add(Snapshot(turn=turn.number if turn else 0, tree=theirs, paths=paths))
    record.tell("The branch has commits that the run did not make. It goes on from them.")
    return theirs


def save_work(job: Job, record: Record) -> Result:
    """A run that never got as far as its model leaves no branch."""
    with uninterrupted():
        if record.last(Conversation):
            _save(job, record, _last_tree(job, record))
        return store_result(record)


def _last_tree(job: Job, record: Record) -> str:
    snapshot = record.last(Snapshot)
    return snapshot.tree if snapshot else job.contract.start


def _own_commits(record: Record) -> set[str | None]:
    return {saved.commit for saved in record.all(Saved)}


def _save(job: Job, record: Record, tree: str) -> None:
    """A run that goes on replaces its own commit, and never anyone else's."""
    repo, started = job.store.repo, record.all(Started)[-1]
    branch = started.branch or ""
    tip = repo.tip(branch) if started.command == "continue" else None
    parent = repo.commit(f"{tip}^") if tip in _own_commits(record) else tip or job.contract.base
    attempt = record.last(Attempt)
    claim = attempt.summary if attempt and attempt.tree == tree else ""
    commit = job.store.commit(tree, parent, commit_message(result_of(record), claim))
    save_diff(job, record, tree, commit)  # First, so that after a kill the commit is known as the run's.
    repo.move_branch(branch, commit, replacing=tip)


def commit_message(result: Result, claim: str) -> str:
    # The claim is quoted, so that nothing in it can pass for a trailer.
    quoted = "\n".join(f"> {line}" for line in _wrapped(claim[:4000]))
    found = "\n".join(_wrapped("\n".join(result.reasons[:10])))
    paragraphs = (
        result.title,
        quoted and f"The model's summary:\n{quoted}",
        found and f"The evaluator's reasons:\n{textwrap.indent(found, '  ')}",
        f"Runner-Run: {result.run_id}\nRunner-Verdict: {result.verdict or 'none'}\n"
        f"Runner-Model: {result.model}",
    )
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _wrapped(text: str) -> list[str]:
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in text.splitlines())
    return [part for line in printable for part in textwrap.wrap(line, 70, break_long_words=False)]
