"""`SUITE`: a folder of tasks, or a data set."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from runner.batch.swebench import Instance, instance_task, read_instances
from runner.errors import InputError
from runner.frozen import Frozen
from runner.job import find_repo, subfolder_of
from runner.request import Request
from runner.task.reading import read_task


class Entry(Frozen):
    """One task of a suite."""

    name: str
    source: Path | Instance | None = None
    request: Request | None = None
    """The task as read and its base as resolved when the batch began. None if that failed."""

    def resolved(self, template: Request) -> Request:
        if self.request:
            return self.request
        if isinstance(self.source, Instance):
            task = instance_task(self.source, template.flags)
        else:
            task = read_task(str(self.source))
        return pinned(template.model_copy(update={"task": task}))


def pinned(request: Request) -> Request:
    """A commit that lands during the batch must not change what later trials start from."""
    repo = find_repo(request)
    place = {"repo": repo.root, "subfolder": subfolder_of(request, repo)}
    return request.model_copy(update=place | {"base": repo.commit(request.base)})


def read_suite(suite: str, patterns: Sequence[str]) -> list[Entry]:
    path = Path(suite).expanduser().absolute()
    if path.is_dir():
        entries = _folder(path)
    elif path.suffix.lower() in (".json", ".jsonl") or suite.startswith("hf:"):
        entries = [Entry(name=instance.instance_id, source=instance) for instance in read_instances(suite)]
    else:
        raise InputError(f"{suite} is not a folder of tasks, a .json or .jsonl data set, or hf:NAME.")
    if twice := [name for name, count in Counter(entry.name for entry in entries).items() if count > 1]:
        raise InputError(f"{suite} has more than one task called {twice[0]}.")
    chosen = [
        entry for entry in entries if not patterns or any(fnmatchcase(entry.name, f"*{p}*") for p in patterns)
    ]
    if not chosen:
        raise InputError(
            f"{suite} has no task" + (f" that matches {', '.join(patterns)}." if patterns else ".")
        )
    return chosen


def _folder(folder: Path) -> list[Entry]:
    def is_task_folder(path: Path) -> bool:
        return path.is_dir() and any(child.name.lower() == "task.md" for child in path.iterdir())

    if is_task_folder(folder):
        return [Entry(name=folder.name, source=folder)]
    return [
        Entry(name=path.name if path.is_dir() else path.stem, source=path)
        for path in sorted(folder.iterdir())
        if not path.name.startswith(".")
        if is_task_folder(path) or (path.suffix.lower() == ".md" and path.stem.lower() != "readme")
    ]
