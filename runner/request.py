"""Everything that the user said about one run. It is stored, so that the run can go on later."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from runner.frozen import Frozen
from runner.task.task import Task

Anchored = Annotated[Path, AfterValidator(lambda path: Path(os.path.expanduser(path)).absolute())]  # noqa: PTH111
"""The same from any folder. No shell expands the ~ of `--repo=~/shop`."""


class Request(Frozen):
    task: Task = Task()
    repo: Anchored | None = None
    subfolder: str = ""
    """The folder that was named, once `repo` has been resolved to the root above it."""
    base: str = "HEAD"
    include_uncommitted: bool = False
    config: Anchored | None = None
    """Stands in for the base commit's runner.toml."""
    flags: dict[str, Any] = {}
    """Settings by name. They outrank every other source."""
    packages: tuple[str, ...] = ()
    """Libraries that derived tests need."""
    batch: str | None = None
