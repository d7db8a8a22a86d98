"""A task: what was asked, before it meets a repo."""

from pathlib import Path
from typing import Any, Literal

from runner.frozen import Frozen
from runner.task.contract import Trajectory


class Task(Frozen):
    title: str = ""
    text: str = ""
    """The Markdown without its front matter. All of it reaches the agent."""
    source: str | None = None
    """Its file, or its GitHub issue's URL."""
    folder: Path | None = None

    repo: Path | Literal["new"] | None = None
    tests: Path | None = None
    hidden_tests: Path | None = None
    solution: Path | None = None
    trajectory: Trajectory = Trajectory()
    settings: dict[str, Any] = {}

    commands: tuple[str, ...] = ()
    """The acceptance criteria that are commands."""
    examples: tuple[str, ...] = ()
    properties: tuple[str, ...] = ()
    rubric: tuple[str, ...] = ()
    may_touch: tuple[str, ...] = ()
    must_not_touch: tuple[str, ...] = ()
    not_enforced: tuple[str, ...] = ()
