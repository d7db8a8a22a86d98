"""A task that was written for a subfolder of its repo. A run works from the root."""

import re
import shlex
from collections.abc import Iterable
from itertools import takewhile
from pathlib import PurePosixPath

from runner.task.task import Task

_PATH = re.compile(r"[\w*-]*[./][\w./*-]*")


def from_the_root(task: Task, subfolder: str, files: Iterable[str]) -> Task:
    """With the criteria and scope entries whose paths fit the subfolder better than the root moved there."""
    known = {place for file in map(PurePosixPath, files) for place in (file, *file.parents)}

    def fit(folder: str, text: str) -> int:
        """How many steps of its paths exist. The last may name a file that is yet to be written."""
        paths = (PurePosixPath(path).parts for path in _PATH.findall(text))
        places = ([PurePosixPath(folder, *parts[: n + 1]) for n in range(len(parts))] for parts in paths)
        return sum(len(list(takewhile(known.__contains__, steps))) for steps in places)

    def command(text: str) -> str:
        goes_there = re.search(rf"\bcd |[\s=](\./)?{re.escape(subfolder)}/?(\s|$)", text)
        is_below = not goes_there and fit(subfolder, text) > fit(".", text)
        return f"cd {shlex.quote(subfolder)} && {text}" if is_below else text

    def entry(text: str) -> str:
        path = text.strip("`")
        is_below = _PATH.fullmatch(path) and "/" in path and fit(subfolder, path) > fit(".", path)
        return f"`{subfolder}/{path.removeprefix('./')}`" if is_below else text

    return task.model_copy(
        update={
            "commands": tuple(map(command, task.commands)),
            "may_touch": tuple(map(entry, task.may_touch)),
            "must_not_touch": tuple(map(entry, task.must_not_touch)),
        }
    )
