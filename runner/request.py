"""Everything that the user said about one run. It is stored, so that the run can go on later."""

from pathlib import Path
from typing import Any

from runner.frozen import Frozen
from runner.task.task import Task


class Request(Frozen):
    task: Task = Task()
    repo: Path | None = None
    base: str = "HEAD"
    include_uncommitted: bool = False
    config: Path | None = None
    """Stands in for the base commit's runner.toml."""
    flags: dict[str, Any] = {}
    """Settings by name. They outrank every other source."""
    packages: tuple[str, ...] = ()
    """Libraries that derived tests need."""
    batch: str | None = None
