"""Runs on other machines. A worker gets the repo and the task's files from here, uses its own engine and
its own key, and sends back the record and the branch."""

import io
import shutil
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError, Executor, wait
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from runner.batch.performing import Place
from runner.errors import InputError, RunError
from runner.home import home
from runner.host import Host
from runner.job import Terms, find_repo
from runner.record.events import Started
from runner.record.log import Record
from runner.record.result import Result, store_result
from runner.request import Request
from runner.review.tidy import discard_quietly
from runner.run import run
from runner.workspace.git import NO_CONFIG, Git
from runner.workspace.history import packed_history
from runner.workspace.repo import Repo
from runner.workspace.store import Store

_TASK_FILES = ("tests", "hidden_tests", "solution")
_BESIDE_THE_TASK = ("replay.json", "answers.json")


@contextmanager
def dask_cluster(address: str) -> Iterator[Place]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A cluster needs the extra `dask`: install runner with [dask].") from None
    try:
        client = Client(address)  # TLS comes from Dask's own configuration.
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        yield partial(run_elsewhere, client.get_executor(pure=False))


def run_elsewhere(executor: Executor, request: Request, host: Host, run_id: str) -> Result:
    repo = find_repo(request)
    future = executor.submit(_work, _parcel(request, repo), run_id)
    while not wait([future], timeout=0.5).done:
        if host.stop.is_set():
            future.cancel()
            raise RunError("The batch was interrupted while a worker had this trial.")
    try:
        return _receive(future.result(), request, repo, run_id)
    except (InputError, RunError):
        raise
    except (Exception, CancelledError) as error:  # Such as a trial that was lost with worker after worker.
        raise RunError(f"The cluster failed: {error!r}") from None


def _parcel(request: Request, repo: Repo) -> bytes:
    task = request.task
    with (
        tempfile.TemporaryDirectory(dir=home("batches")) as scratch,
        Store(Path(scratch, "git"), repo) as store,
    ):
        repo.fetch_files(base := repo.commit(request.base))
        history = packed_history(store, base)
    files: dict[str, Path | bytes | None] = {
        "request.json": request.model_dump_json().encode(),
        "repo/.git/objects": history / "objects",
        "repo/.git/packed-refs": history / "packed-refs",
        "repo/.git/shallow": repo.shallow,
        "derived": home("derived") if task.examples or task.properties else None,
        "task/config": request.config,
        **{f"task/{name}": getattr(task, name) for name in _TASK_FILES},
        **{f"task/{name}": task.folder and task.folder / name for name in _BESIDE_THE_TASK},
    }
    return _packed(files)


def _work(parcel: bytes, run_id: str) -> bytes:
    """On a worker. It may be asked twice, when the first asker was lost."""
    with tempfile.TemporaryDirectory(dir=home("repos")) as scratch:
        folder = _unpacked(parcel, Path(scratch))
        request = Request.model_validate_json((folder / "request.json").read_bytes())
        git = Git(folder / "repo", NO_CONFIG)
        git(
            "init",
            "--quiet",
            "--template=",
            f"--object-format={'sha1' if len(request.base) == 40 else 'sha256'}",
        )
        git("reset", "--quiet", "--hard", request.base)
        if (folder / "derived").exists():
            shutil.copytree(folder / "derived", home("derived"), dirs_exist_ok=True)
        paths = {name: folder / "task" / name for name in _TASK_FILES if getattr(request.task, name)}
        task = request.task.model_copy(update={"folder": folder / "task", **paths})
        config = request.config and folder / "task/config"
        record = home("runs") / run_id
        discard_quietly(record)
        result = run(
            request.model_copy(update={"task": task, "repo": folder / "repo", "config": config}),
            Host(),
            run_id,
        )
        commit = git("cat-file", "commit", result.commit) if result.commit else None
        returned = _packed({run_id: record, "commit": commit})
        discard_quietly(record)
        return returned


def _receive(returned: bytes, request: Request, repo: Repo, run_id: str) -> Result:
    """Make the run one of this machine's, as if it had happened on this repo."""
    with tempfile.TemporaryDirectory(dir=home("batches")) as scratch:
        folder = _unpacked(returned, Path(scratch)) / run_id
        terms = Terms.read(folder)
        contract = terms.contract.model_copy(update={"repo": repo.root})
        request = request.model_copy(update={"packages": terms.request.packages})
        terms.model_copy(update={"request": request, "contract": contract}).write(folder)
        events = Record(folder).events
        with Record.new(run_id=run_id) as record:
            for name in ("job.json", "diff.patch"):
                if (folder / name).exists():
                    shutil.move(folder / name, record.folder)
            for event in events:
                record.add(
                    event.model_copy(update={"contract": contract}) if isinstance(event, Started) else event
                )
            with Store(record.folder / "git", repo) as store:
                shutil.copytree(
                    folder / "git/objects",
                    store.path / "objects",
                    dirs_exist_ok=True,
                    ignore=lambda *_: ["info"],
                )
                if (commit := Path(scratch, "commit")).exists():
                    name = store.git.line("hash-object", "-w", "-t", "commit", commit)
                    store.hand_over(name)
                    repo.move_branch(record.branch or "", name, replacing=None)
            return store_result(record)


def _packed(files: Mapping[str, Path | bytes | None]) -> bytes:
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, source in files.items():
            if isinstance(source, bytes):
                about = tarfile.TarInfo(name)
                about.size = len(source)
                archive.addfile(about, io.BytesIO(source))
            elif source and source.exists():
                archive.add(source, name)
    return data.getvalue()


def _unpacked(data: bytes, folder: Path) -> Path:
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        archive.extractall(folder, filter="data")
    return folder
