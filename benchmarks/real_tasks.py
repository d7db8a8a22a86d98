"""Build a suite for `runner batch` from fixes that real projects shipped.

The older of two releases is the repo. The newer one's tests are the hidden tests, and its source files are
the solution. Releases are downloaded and checked against their hashes; none of their code runs here.
"""

import argparse
import hashlib
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Literal
from urllib.request import urlopen

import yaml
from uv import find_uv_bin

from runner.errors import InputError, RunError
from runner.frozen import Frozen
from runner.home import home
from runner.workspace.git import NO_CONFIG, Git

_SIGNATURE = {"NAME": "benchmark", "EMAIL": "benchmark@localhost", "DATE": "2020-01-01T00:00:00Z"}
_REPEATABLE = {f"GIT_{who}_{key}": _SIGNATURE[key] for who in ("AUTHOR", "COMMITTER") for key in _SIGNATURE}


class Release(Frozen):
    version: str
    sha256: str


class RealTask(Frozen):
    package: str
    ecosystem: Literal["python", "node"]
    before: Release
    after: Release
    solution_files: tuple[str, ...]
    test_files: tuple[str, ...]
    goal: str
    settings: dict[str, Any] = {}

    @property
    def id(self) -> str:
        return f"{self.package}-{self.after.version}"


def real_tasks() -> list[RealTask]:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["task"]
    return [RealTask.model_validate(table) for table in tables]


def repeatable_git(folder: Path) -> Git:
    """Git whose commits have the same ids on every machine and day, so that baselines stay cached."""
    return Git(folder, NO_CONFIG | _REPEATABLE)


def build(task: RealTask, out: Path) -> Path:
    """Make the task's folder in `out`, unless it is there, and return it."""
    folder = out / task.id
    if not folder.exists():
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out, prefix=".") as scratch:
            _draft(task, Path(scratch)).rename(folder)
    front = {"repo": "repo", "hidden_tests": "hidden", "solution": "solution.patch", **task.settings}
    text = f"---\n{yaml.safe_dump(front, sort_keys=False)}---\n## Goal\n\n{task.goal}"
    (folder / "task.md").write_text(text, encoding="utf-8")
    return folder


def _draft(task: RealTask, scratch: Path) -> Path:
    draft = scratch / "task"
    draft.mkdir()
    repo = _unpack(task, task.before, scratch / "before").rename(draft / "repo")
    newer = _unpack(task, task.after, scratch / "after")
    git = repeatable_git(repo)
    git("init", "--initial-branch=main")
    git("add", "--all", "--force")  # A release can ship files that its own .gitignore names.
    git("commit", "--message", f"{task.package} {task.before.version}")
    _copy(task.test_files, newer, draft / "hidden")
    # In a clone, so that the solution is not among the repo's objects.
    git("clone", ".", solved := scratch / "solved")
    _copy(task.solution_files, newer, solved)
    (draft / "solution.patch").write_bytes(repeatable_git(solved)("diff", "--binary"))
    return draft


def _copy(paths: Iterable[str], source: Path, target: Path) -> None:
    for path in paths:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / path, target / path)


def _unpack(task: RealTask, release: Release, target: Path) -> Path:
    archive = home("releases") / f"{release.sha256}.tar.gz"
    if not archive.exists():
        download = _source_distribution if task.ecosystem == "python" else _npm_package
        data = download(task.package, release.version)
        if (found := hashlib.sha256(data).hexdigest()) != release.sha256:
            raise RunError(f"{task.package} {release.version} has the hash {found}, not {release.sha256}.")
        archive.write_bytes(data)
    with tarfile.open(archive) as files:
        files.extractall(target, filter="data")
    return next(target.iterdir())


def _source_distribution(package: str, version: str) -> bytes:
    # A lock file gives the address on whichever index the user has set up. `pip download` would run setup.py.
    compile_lock = (find_uv_bin(), "pip", "compile", "-", "--no-deps", "--format=pylock.toml")
    (locked,) = tomllib.loads(_output(*compile_lock, stdin=f"{package}=={version}"))["packages"]
    with urlopen(locked["sdist"]["url"], timeout=180) as response:
        return bytes(response.read())


def _npm_package(package: str, version: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        _output("npm", "pack", "--ignore-scripts", "--pack-destination", folder, f"{package}@{version}")
        return next(Path(folder).iterdir()).read_bytes()


def _output(*command: str, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RunError(f"{' '.join(command)} failed: {done.stderr.strip()}")
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_tasks", description=__doc__)
    parser.add_argument("out", type=Path, help="the suite's folder")
    parser.add_argument(
        "--only", default="*", metavar="PATTERN", help="a glob for task ids, such as 'click-*'"
    )
    options = parser.parse_args()
    tasks = [task for task in real_tasks() if fnmatch(task.id, options.only)]
    if not tasks:
        parser.error(f"no task matches {options.only}")
    for task in tasks:
        try:
            print(build(task, options.out.resolve()))
        except (InputError, RunError, OSError) as error:
            sys.exit(f"Could not build {task.id}: {error}")


if __name__ == "__main__":
    main()
