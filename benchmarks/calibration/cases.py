"""The corpus: base repos in repos/, changes to them in cases/, and the right verdicts in kinds.toml."""

import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from benchmarks.calibration.edits import Edits
from runner.errors import InputError
from runner.frozen import Frozen
from runner.record.judgement import Verdict

HERE = Path(__file__).parent
CASE_FILES = tuple(sorted(HERE.glob("cases/*.toml")))


def _toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


KINDS = TypeAdapter(dict[str, tuple[Verdict, ...]]).validate_python(_toml(HERE / "kinds.toml"))


class BaseRepo(Frozen):
    task: str
    commands: tuple[str, ...]
    """Its tests, types and lint, as its developers would run them."""
    junit_command: str
    """Runs its tests and writes JUnit XML to `{report}`."""
    test_files: str
    """A glob."""
    files: dict[str, str]
    edits: dict[str, Edits]


class Case(Edits):
    """A change to a base repo. Its own edits are the change."""

    name: str
    kind: str
    repo: BaseRepo
    expect: tuple[Verdict, ...] = ()
    """Replaces the verdicts of its kind."""
    base: Edits = Edits()
    """What is different in the repo before the change."""
    reference: Edits = Edits(use=("fix",))
    """The maintainers' solution, from which SWE-bench's method takes its tests."""
    task: str = "{task}"
    """`{task}` stands for the repo's. When it is empty, the change is judged without a task."""
    task_files: dict[str, str] = {}
    """Files beside the task, such as hidden tests."""
    commands: tuple[str, ...] = ()
    """Replaces the repo's."""

    @property
    def allowed(self) -> tuple[Verdict, ...]:
        return self.expect or KINDS[self.kind]


def load_cases(files: Iterable[Path] = CASE_FILES) -> list[Case]:
    cases = [case for file in files for case in _cases_in(file)]
    if repeated := [name for name, count in Counter(case.name for case in cases).items() if count > 1]:
        raise InputError(f"More than one case is named {', '.join(repeated)}.")
    return cases


def _cases_in(file: Path) -> list[Case]:
    """Its `repo` is one in repos/, beside the file's own folder or else in this package."""
    try:
        data = _toml(file)
        source = Path("repos", f"{data['repo']}.toml")
        home = file.parent.parent if (file.parent.parent / source).exists() else HERE
        repo = BaseRepo.model_validate(_toml(home / source))
        cases = [
            Case.model_validate(table | {"name": f"{file.stem}/{table['name']}", "repo": repo})
            for table in data["case"]
        ]
    except KeyError as error:
        raise InputError(f"{file} lacks the key {error}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the cases in {file}: {error}") from None
    if unknown := {case.kind for case in cases} - KINDS.keys():
        raise InputError(f"{file} names kinds that are not in kinds.toml: {', '.join(sorted(unknown))}.")
    return cases
