"""SWE-bench: instances in, as ordinary tasks on their own images, and predictions out."""

import json
import re
import shlex
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from filelock import FileLock
from pydantic import BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from runner.errors import InputError, RunError
from runner.frozen import Frozen
from runner.home import home
from runner.settings import load_settings
from runner.task.reading import plain_task
from runner.task.task import Task
from runner.text import read_text
from runner.workspace.git import NO_CONFIG, Git
from runner.workspace.repo import Repo
from runner.workspace.store import Store
from sandboxes.engines import choose_engine
from sandboxes.protocol import Spec, System

MAX_BYTES = 2**29
_TESTBED = "git -c safe.directory='*' -C /testbed"
_PATH = "/opt/miniconda3/envs/testbed/bin:/opt/miniconda3/bin:/usr/local/bin:/usr/sbin:/usr/bin:/bin"
# The image's editable install names /testbed, and its history may hold the fix. What was built there is kept.
_SETUP = (
    f"cd /testbed && {_TESTBED} ls-files -z --others | tar --null -T - -cf /deps/built.tar",
    "rm -rf /testbed && ln -s /workspace /testbed",
)
_PREPARE = ("tar --skip-old-files -xf /deps/built.tar",)

TestIds = Annotated[
    tuple[str, ...], BeforeValidator(lambda ids: from_json(ids) if isinstance(ids, str) else ids)
]


class Instance(Frozen):
    model_config = ConfigDict(extra="ignore")

    instance_id: str = Field(pattern=r"^\w[\w.-]*$")
    base_commit: str = Field(pattern=r"^[0-9a-f]{40}$")
    problem_statement: str
    test_patch: str
    patch: str = ""
    FAIL_TO_PASS: TestIds
    image: str | None = None

    @property
    def image_name(self) -> str:
        return (
            self.image
            or f"swebench/sweb.eval.x86_64.{self.instance_id.lower().replace('__', '_1776_')}:latest"
        )


def read_instances(suite: str) -> list[Instance]:
    rows, instances = _hub(suite) if suite.startswith("hf:") else _file(Path(suite).expanduser()), []
    for number, row in enumerate(rows, 1):
        try:
            instances.append(Instance.model_validate(row))
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise InputError(
                f"Row {number} of {suite} is not a SWE-bench instance. {where}: {problem['msg']}."
            ) from None
    return instances


def instance_task(instance: Instance, flags: Mapping[str, Any]) -> Task:
    """The statement is goal text only, the test patch is the hidden tests, and the patch is the solution."""
    files = sorted({test.partition("::")[0] for test in instance.FAIL_TO_PASS})
    if not files or not all(file.endswith(".py") for file in files):
        raise InputError(
            f"{instance.instance_id} is not supported: its tests are not named as pytest names them."
        )
    folder = home("repos") / f"{instance.instance_id}-{instance.base_commit[:8]}"
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory() as scratch:
        if not (folder / "repo/.git/index").exists():
            _copy_repo(instance, folder / "repo", flags)
        with Store(Path(scratch, "git"), Repo.find(folder / "repo")) as store:
            base = store.tree(instance.base_commit)
            tested = store.apply(
                base, instance.test_patch.encode(), f"The test patch of {instance.instance_id}"
            )
            hidden = {path: entry for path, entry in tested.files.items() if base.files.get(path) != entry}
            # Other trials of the instance are reading these, so each is written once, and whole.
            tests = store.compose(None, hidden).id
            patch = store.blob(instance.patch.encode()).blob
            secret = folder / f"{tests[:12]}-{patch[:12]}"
            if not secret.exists():
                draft = Path(tempfile.mkdtemp(dir=folder))
                store.write_out(tests, draft / "hidden")
                (draft / "solution.patch").write_bytes(instance.patch.encode())
                draft.rename(secret)
    # A new file is named by the nearest folder that the base has, so that the command runs there too.
    folders = {str(parent) for path in base.files for parent in PurePosixPath(path).parents}
    files = sorted({*files, *(path for path in hidden if re.search(r"(^|/)test_[^/]*\.py$", path))})
    targets = {
        file if file in base else next(str(p) for p in PurePosixPath(file).parents if str(p) in folders)
        for file in files
    }
    settings = {
        "image": instance.image_name,
        "setup": _SETUP,
        "prepare": _PREPARE,
        "env": {"PATH": _PATH},
        "checks": {"tests": shlex.join(["python", "-m", "pytest", *sorted(targets)])},
    }
    paths = {"repo": folder / "repo", "hidden_tests": secret / "hidden"}
    solution = {"solution": secret / "solution.patch"} if instance.patch else {}
    return plain_task(instance.problem_statement).model_copy(
        update={"settings": settings, **paths, **solution}
    )


def prediction(instance_id: str, model: str, patch: bytes) -> str:
    row = {
        "instance_id": instance_id,
        "model_name_or_path": model,
        "model_patch": patch.decode(errors="replace"),
    }
    return json.dumps(row) + "\n"


def _copy_repo(instance: Instance, folder: Path, flags: Mapping[str, Any]) -> None:
    """A shallow clone of the base commit, read out of the image by a sandbox."""
    settings, commit = load_settings(flags), instance.base_commit
    engine = choose_engine(settings.sandbox, home("sandboxes"), settings.runtime)
    with engine.start(Spec(engine.system(System(image=instance.image_name), lambda text: None))) as sandbox:
        objects = f"{_TESTBED} rev-list --objects --no-walk {commit} >/tmp/objects"
        packed = sandbox.run(
            f"{objects} && {_TESTBED} pack-objects --stdout </tmp/objects >/tmp/pack", timeout=600
        )
        pack = sandbox.read("/tmp/pack", limit=MAX_BYTES) if packed.ok else None
    if not pack:
        raise RunError(
            f"The image {instance.image_name} has no commit {commit} at /testbed. {packed.text[-500:]}"
        )
    folder.mkdir(parents=True, exist_ok=True)
    git = Git(folder, NO_CONFIG)
    git("init", "--quiet", "--template=", "--initial-branch=main")
    (folder / ".git/shallow").write_text(f"{commit}\n")
    git("index-pack", "--stdin", stdin=pack)
    git("reset", "--quiet", "--hard", commit)


def _file(path: Path) -> list[Any]:
    """A JSON list, or one object a line."""

    def parsed(document: str, where: object) -> Any:
        try:
            return from_json(document)
        except ValueError as error:
            raise InputError(f"{where} is not valid JSON: {error}.") from None

    text = read_text(path, MAX_BYTES)
    if text.lstrip().startswith("["):
        return list(parsed(text, path))
    lines = enumerate(text.split("\n"), 1)
    return [parsed(line, f"Line {number} of {path}") for number, line in lines if line.strip()]


def _hub(suite: str) -> list[Any]:
    _, name, split = [*suite.split(":"), "test"][:3]
    try:
        from datasets import load_dataset
    except ImportError:
        raise InputError("Reading a data set from the hub needs the datasets package. Install it.") from None
    try:
        return list(load_dataset(name, split=split))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the split {split!r} of {name}: {error}") from None
