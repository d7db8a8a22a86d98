"""A case or a real task made into a git repo, with a commit for each thing that a method needs to see."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from benchmarks import real_tasks
from benchmarks.calibration.cases import Case
from benchmarks.calibration.edits import Edits
from runner.errors import InputError
from runner.workspace.git import Git


@dataclass(frozen=True)
class Reference:
    solved: str
    """The commit with the maintainers' solution."""
    restored: str
    """The change, with the solution's test files put back."""
    junit_command: str


@dataclass(frozen=True)
class Change:
    repo: Path
    task: Path | None
    base: str
    head: str
    tested: str
    """The commit on which the plain commands run: the change, with a real task's newer tests."""
    commands: tuple[str, ...] = ()
    """With none, they are the detected tests, types and lint."""
    reference: Reference | None = None
    """None when the change is itself the reference."""


def build_case(case: Case, folder: Path) -> Change:
    repo = folder / "repo"
    Edits(write=case.repo.files).make(repo, {})
    git = real_tasks.repeatable_git(repo)
    git("init", "--initial-branch=main")

    def commit(edits: Edits, message: str) -> str:
        try:
            edits.make(repo, case.repo.edits)
        except (InputError, OSError) as error:
            raise InputError(f"In {case.name}: {error}") from None
        return _commit(git, message)

    base = commit(case.base, "Base")
    solved = commit(case.reference, "Reference")
    tests = [path.relative_to(repo) for path in repo.glob(case.repo.test_files)]
    git("switch", "--create", "change", base)
    head = commit(case, "Change")
    git("checkout", solved, "--", *tests)
    restored = _commit(git, "Reference tests")
    # Ignored files stay in the checkout, as they would on the author's machine.
    git("reset", "--hard", head)

    task = case.task.replace("{task}", case.repo.task)
    Edits(write={"task.md": task, **case.task_files}).make(folder / "task", {})
    return Change(
        repo=repo,
        task=folder / "task" if task else None,
        base=base,
        head=head,
        tested=head,
        commands=case.commands or case.repo.commands,
        reference=Reference(solved, restored, case.repo.junit_command),
    )


def build_reference_fix(task: real_tasks.RealTask, folder: Path) -> Change:
    built = real_tasks.build(task, folder)
    repo = folder / "repo"
    real_tasks.repeatable_git(folder)("clone", built / "repo", repo)
    git = real_tasks.repeatable_git(repo)
    base = git.line("rev-parse", "HEAD")
    git("apply", built / "solution.patch")
    head = _commit(git, "Change")
    shutil.copytree(built / "hidden", repo, dirs_exist_ok=True)
    tested = _commit(git, "Newer tests")
    git("reset", "--hard", head)
    return Change(repo, built, base, head, tested)


def _commit(git: Git, message: str) -> str:
    git("add", "--all")
    git("commit", "--allow-empty", "--message", message)
    return git.line("rev-parse", "HEAD")
