"""The Python API. Keyword arguments that are not named here are settings, as in docs/settings.md."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runner import run as running
from runner import verify as verifying
from runner.errors import InputError
from runner.host import Host
from runner.record.log import Listener
from runner.record.result import Result
from runner.request import Request
from runner.task.reading import read_task
from runner.task.task import Task

if TYPE_CHECKING:
    from smolagents import Model, Tool

__all__ = ["InputError", "Result", "run", "verify"]


def run(
    task: str | Path,
    *,
    repo: str | Path | None = None,
    base: str = "HEAD",
    model: "str | Model | None" = None,
    tools: "Sequence[Tool]" = (),
    include_uncommitted: bool = False,
    listener: Listener = lambda event: None,
    **settings: Any,
) -> Result:
    """Have a model do `task`, unattended. Bad input raises `InputError`; all else is in the result."""
    name, instance = (model, None) if isinstance(model, str) else (None, model)
    request = _request(task, repo, base, settings | {"model": name})
    request = request.model_copy(update={"include_uncommitted": include_uncommitted})
    return running.run(request, Host(listener, model=instance, tools=tuple(tools)))


def verify(
    task: str | Path | None = None,
    *,
    repo: str | Path | None = None,
    base: str = "HEAD",
    head: str | None = None,
    patch: bytes | None = None,
    listener: Listener | None = None,
    **settings: Any,
) -> Result:
    """Judge the commit `head`, or `patch`, or with neither the working tree."""
    return verifying.verify(_request(task, repo, base, settings), head=head, patch=patch, listener=listener)


def _request(
    task: str | Path | None, repo: str | Path | None, base: str, settings: dict[str, Any]
) -> Request:
    asked = (
        Task() if task is None else read_task(os.fspath(task.absolute() if isinstance(task, Path) else task))
    )
    return Request(task=asked, repo=Path(repo) if repo else None, base=base, flags=settings)
