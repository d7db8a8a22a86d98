"""`runner apply`: a run's work onto the user's branch, whole or not at all."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from runner.errors import InputError
from runner.record.result import EXIT_STATUS, Result
from runner.review import facts
from runner.review.live import live_view
from runner.review.screen import Line, Screen, spaced
from runner.review.standing import Decision
from runner.review.stored import StoredRun, held
from runner.review.summary import check_lines, verdict_lines
from runner.review.text import some
from runner.workspace import folders
from runner.workspace.git import GitError
from runner.workspace.merging import Conflict, rebased
from runner.workspace.repo import Repo
from runner.workspace.store import Store

# Each of these overrides a setting that would make a fast-forward do more.
_ONLY_MOVE = ("--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", "--no-stat")


def apply_run(run: StoredRun, *, force: bool) -> int:
    """The exit status: that of the merged files' verdict, if it kept them out."""
    screen, repo = Screen(sys.stdout), Repo.find(run.contract.repo)
    with held(run.folder), Store(run.folder / "git", repo) as store:
        _, tip = run.work()
        if run.result.verdict != "pass" and not force:
            raise InputError(
                f"Run {run.id} ended in {facts.outcome(run.result)}, not pass. "
                f"`runner show {run.id}` says why, and --force applies it anyway."
            )
        target, head = _position(repo)
        merged = _merged(store, run.contract.base, tip, head)
        if merged == head:
            screen.print([Line(text=f"{target} already has the work of run {run.id}.")])
            return 0
        if store.tree(merged).id != run.tree:
            moved = "The run's branch has changed" if run.unverified else f"{target} is not at the run's base"
            screen.print([Line(text=f"{moved}, so the merged files are judged first.")])
            verdict = _judged(run, store, head, merged, screen)
            if verdict.verdict != "pass" and not (force and verdict.verdict):
                screen.print(spaced([Line(text="Nothing was changed. --force applies it anyway.")]))
                return EXIT_STATUS[verdict.verdict]
            if _position(repo) != (target, head):
                raise InputError(
                    f"{target} moved while the files were judged. Nothing was changed; try again."
                )
        _fast_forward(repo, merged)
        Decision("applied", run.result.commit or "", merged, target).write(run.folder)
    screen.print([Line(text=f"Applied run {run.id} to {target}: {head[:10]}..{merged[:10]}", tone="good")])
    return 0


def _position(repo: Repo) -> tuple[str, str]:
    """The branch that is checked out, and its commit."""
    if not (target := repo.git.line("branch", "--show-current")):
        raise InputError(
            f"No branch is checked out in {repo.root}. Switch to the one that should get the work."
        )
    if repo.unfiltered()("status", "--porcelain", "--untracked-files=no", "--ignore-submodules=dirty"):
        raise InputError(f"{repo.root} has uncommitted changes. Commit or stash them; nothing was changed.")
    return target, repo.commit("HEAD")


def _merged(store: Store, base: str, tip: str, head: str) -> str:
    store.repo.fetch_files(head)
    try:
        return rebased(store, base, tip, head)
    except Conflict as conflict:
        raise InputError(
            f"The work conflicts with your branch in {some(conflict.paths, 10)}. Nothing was changed. "
            f"To resolve it by hand: git cherry-pick {base[:12]}..{tip[:12]}"
        ) from None


def _judged(run: StoredRun, store: Store, head: str, merged: str, screen: Screen) -> Result:
    from runner.job import Terms
    from runner.verify import verify

    request = Terms.read(run.folder).request
    flags = request.flags | {"coverage": False, "mutation": False}
    changes = {"repo": run.contract.repo, "base": head, "include_uncommitted": False, "flags": flags}
    with tempfile.TemporaryDirectory() as scratch, live_view(stderr=True) as view:
        # The tests that the run froze judge, whatever has become of the task's folders.
        frozen: dict[str, Path] = {}
        for overlay in run.contract.overlays:
            field = "hidden_tests" if overlay.author == "hidden" else "tests"
            store.write_out(overlay.tree, frozen.setdefault(field, Path(scratch, field)))
        changes["task"] = request.task.model_copy(update=frozen)
        result = verify(
            request.model_copy(update=changes), head=merged, added=run.added_packages, listener=view
        )
    folders.remove(result.run_dir)  # Or `last` would now name this, and not the run.
    screen.print(spaced(verdict_lines(result, facts.outcome(result)), check_lines(result)))
    return result


def _fast_forward(repo: Repo, commit: str) -> None:
    """The new files may name any filter in the user's config, so all are off, as hooks are."""
    git = repo.unfiltered()
    smudges = tuple(f"{key.removesuffix('clean=')}smudge=" for key in git.config if key.endswith(".clean="))
    try:
        replace(git, config=git.config + smudges)("merge", *_ONLY_MOVE, "--no-verify-signatures", commit)
    except GitError as error:
        raise InputError(f"Nothing was changed. {error}") from None
