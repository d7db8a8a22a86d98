"""The run's branch: one commit, whose trailers are written by code."""

import textwrap
from itertools import count

from runner.errors import InputError
from runner.job import Job
from runner.lifecycle import save_diff, uninterrupted
from runner.record.events import Conversation, Joined, Saved, Snapshot, Turn
from runner.record.log import Record
from runner.record.result import Result, result_of, store_result
from runner.task.sections import slug
from runner.workspace.merging import Conflict, picked


def branch_name(title: str, run_id: str) -> str:
    return f"runner/{slug(title, 40)}-{run_id}"


def refuse_blocked_name(job: Job) -> None:
    """Git would only refuse once the work was done."""
    if job.store.repo.tip("runner"):
        raise InputError("Git cannot make a branch under runner/ beside your branch `runner`. Rename it.")


def refuse_to_continue(job: Job, record: Record) -> None:
    if not (branch := record.branch):
        raise InputError(f"{record.id} is a `verify`, which has no agent to go on. Start a run instead.")
    derived = any(overlay.author == "derived" for overlay in job.contract.overlays)
    if (job.task.examples or job.task.properties) and not derived and not record.last(Conversation):
        raise InputError(
            f"{record.id} stopped before its tests were derived, and holds no work. Start again."
        )
    if job.store.repo.is_checked_out(branch):
        raise InputError(f"{branch} is checked out. Switch to another branch, so that the run can move it.")


def tree_to_continue(job: Job, record: Record) -> str:
    """The files as the agent left them, with what a person has since committed to the branch."""
    tree, known = _last_tree(job, record), _known_commits(job, record)
    if (tip := job.store.repo.tip(record.branch or "")) is None or tip in known:
        return tree
    try:
        joined = picked(job.store, known[-1], tip, tree)
    except Conflict as conflict:
        paths = ", ".join(conflict.paths[:10])
        record.tell(
            f"The branch's new commits conflict with the run's work in {paths}. It goes on without them."
        )
        return tree
    if joined != tree:
        turn = record.last(Turn)
        record.add(
            Snapshot(turn=turn.number if turn else 0, tree=joined, paths=job.store.touched(tree, joined))
        )
        record.tell("The branch has commits that the run did not make. It goes on from them.")
    record.add(Joined(commit=tip))
    return joined


def save_work(job: Job, record: Record) -> Result:
    """A run that never got as far as its model leaves no branch."""
    with uninterrupted():
        if record.last(Conversation):
            _save(job, record, _last_tree(job, record))
        return store_result(record)


def _last_tree(job: Job, record: Record) -> str:
    snapshot = record.last(Snapshot)
    return snapshot.tree if snapshot else job.contract.start


def _known_commits(job: Job, record: Record) -> list[str]:
    """Those that the run's files have grown from, oldest first."""
    commits = (event.commit for event in record.events if isinstance(event, Saved | Joined))
    return list(filter(None, commits)) or [job.contract.base]


def _save(job: Job, record: Record, tree: str) -> None:
    """A branch that a person is working on is left to them."""
    repo, branch, known = job.store.repo, record.branch or "", _known_commits(job, record)
    tip, aside = repo.tip(branch), None
    if tip and (tip not in known or repo.is_checked_out(branch)):
        names = (branch_name(job.contract.title, f"{number}-{record.id}") for number in count(2))
        aside = next(name for name in names if not repo.tip(name))
        record.tell(
            f"{branch} is in use, and stays as it is. To join the run's work to it: git merge {aside}"
        )
        parent, tip = known[-1], None
    else:
        parent = _parent(job, record, tip)
    commit = job.store.commit(tree, parent, commit_message(result_of(record), record.claim(tree)))
    # First, so that after a kill the commit is known as the run's.
    save_diff(job, record, tree, commit, aside)
    repo.move_branch(aside or branch, commit, replacing=tip)


def _parent(job: Job, record: Record, tip: str | None) -> str:
    """A run that goes on replaces its own commit, unless the user has taken that onto a branch of theirs:
    the replacement would then conflict with it."""
    repo, base = job.store.repo, job.contract.base
    own = [saved.commit for saved in record.all(Saved) if saved.commit]
    if not own or (tip and tip not in own):
        return tip or base
    search = (f"--grep=Runner-Run: {record.id}", "--exclude=runner/*", "--branches", f"^{base}")
    if repo.git.maybe("rev-list", "-1", *search):
        return tip or repo.git.maybe("rev-parse", "--verify", f"{own[-1]}^{{commit}}") or base
    return repo.commit(f"{tip}^") if tip else base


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
