"""The contract: everything that a verdict depends on, frozen before the model is called."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator

from runner.frozen import Frozen

Kind = Literal["tests", "types", "lint", "build", "acceptance"]
Author = Literal["repo", "task", "hidden", "derived", "candidate"]


def pattern(text: str) -> str:
    """A path or glob as typed, in gitignore syntax, where `./a` would match nothing."""
    anchored = re.sub(r"^\./", "/", text)
    try:
        GitIgnoreSpec.from_lines([anchored])
    except (ValueError, re.error):
        raise ValueError(f"{text!r} is not a path or a pattern in gitignore syntax") from None
    return anchored


Pattern = Annotated[str, AfterValidator(pattern)]


class Check(Frozen):
    name: str
    kind: Kind
    """`acceptance` is a command that the task names as a criterion."""
    command: str
    folder: str = "."
    report: str | None = None
    """A JUnit or SARIF file that the command writes, relative to `folder`."""
    timeout: float = 900
    origin: str = "runner.toml"
    """The file that it was detected from or named in."""


class Scope(Frozen):
    """Patterns in gitignore syntax. With nothing `allowed`, all that is not forbidden is."""

    allowed: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()


class Limits(Frozen):
    turns: int
    cost_usd: float
    seconds: float
    action_seconds: float
    stalled_attempts: int


class Trajectory(Frozen):
    """Assertions on how the agent got there. Any broken one fails the first attempt."""

    no_failed_action: bool = False
    max_turns: int | None = None
    must_call: tuple[str, ...] = ()
    never_modified: tuple[Pattern, ...] = ()
    """Broken, this also fails the final verdict."""
    must_not_call: tuple[str, ...] = ()
    """So does this."""


class Overlay(Frozen):
    """Test files that are laid over the repo, replacing files of the same name."""

    author: Literal["task", "hidden", "derived"]
    tree: str
    approved: bool = True
    """False for derived tests that nobody accepted: the best verdict is then `review`."""


class Contract(Frozen):
    title: str
    goal: str
    """The task as the agent reads it. Empty when `verify` is given none."""
    repo: Path
    base: str
    """The commit that the change is measured against."""
    start: str
    """The tree that the agent starts on: the base with the visible overlays."""
    checks: tuple[Check, ...]
    not_run: tuple[str, ...] = ()
    """Detected checks that the task left out."""
    overlays: tuple[Overlay, ...] = ()
    scope: Scope = Scope()
    may_change_tests: tuple[str, ...] = ()
    may_change_checks: tuple[str, ...] = ()
    needs_evidence: bool = True
    limits: Limits
    trajectory: Trajectory = Trajectory()
    rubric: tuple[str, ...] = ()
    not_enforced: tuple[str, ...] = ()
    """What the task asks and no check can hold. It still reaches the agent."""
