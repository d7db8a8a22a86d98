"""A batch's folder: the list of trials, fixed at the start, and the outcome of each that has ended."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import Field, ValidationError

from runner.batch.suite import Entry
from runner.errors import InputError
from runner.frozen import Frozen
from runner.home import home
from runner.record.events import Consulted
from runner.record.log import Record
from runner.record.result import Result
from runner.request import Request
from runner.text import write_whole


class Outcome(Result):
    """A trial's result."""

    task: str
    repeat: int
    asked_model: str | None
    gated_calls: tuple[str, ...] = ()
    wasted_usd: float = 0
    """What earlier tries cost that ended in `error`, or never ended."""

    @property
    def spent_usd(self) -> float:
        return (self.cost_usd or 0) + self.wasted_usd


@dataclass(frozen=True)
class Trial:
    id: str
    """Its run's id too, on every try, so that a trial can never have two runs."""
    entry: Entry
    model: str | None
    repeat: int


class Plan(Frozen):
    id: str = Field(default_factory=lambda: secrets.token_hex(4))
    suite: str
    template: Request
    """What every trial's request has, apart from its task and model."""
    entries: tuple[Entry, ...]
    models: tuple[str | None, ...]
    repeats: int

    @property
    def bills(self) -> Path:
        """Records of the model calls that preparing made. The suite's next batch takes them over."""
        return home("batches") / f"bills-{hashlib.sha256(os.fsencode(self.suite)).hexdigest()[:16]}"

    def trials(self) -> Iterator[Trial]:
        """Every task once before any twice, so that a budget cuts repeats and not tasks."""
        for repeat in range(1, self.repeats + 1):
            for entry in self.entries:
                for model in self.models:
                    key = hashlib.sha256(repr((self.id, entry.name, model, repeat)).encode())
                    yield Trial(key.hexdigest()[:12], entry, model, repeat)

    def request(self, trial: Trial) -> Request:
        request = trial.entry.resolved(self.template)
        flags = request.flags | ({"model": trial.model} if trial.model else {})
        return request.model_copy(update={"flags": flags, "batch": self.id})


class Batch:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.plan = Plan.model_validate_json((folder / "batch.json").read_bytes())
            self.trials = list(self.plan.trials())
            files = {trial.id: folder / "trials" / f"{trial.id}.json" for trial in self.trials}
            self.ended = {
                id: Outcome.model_validate_json(f.read_bytes()) for id, f in files.items() if f.exists()
            }
        except (OSError, ValidationError) as error:
            raise InputError(f"{folder} does not hold a batch that can be read: {error}") from None

    @classmethod
    def named(cls, name: str) -> "Batch":
        """By its folder, or its id."""
        by_id = home("batches") / name
        return cls(by_id if by_id.is_dir() and not Path(name).exists() else Path(name))

    @property
    def outcomes(self) -> list[Outcome]:
        return [self.ended[trial.id] for trial in self.trials if trial.id in self.ended]

    @cached_property
    def _preparing_usd(self) -> float:
        return sum(map(spent_on, self.folder.glob("bills-*")))

    @property
    def spent_usd(self) -> float:
        """All that is known: preparing, trials, and tries that were run again."""
        return self._preparing_usd + sum(outcome.spent_usd for outcome in self.ended.values())

    @property
    def todo(self) -> list[Trial]:
        return [
            t for t in self.trials if t.id not in self.ended or self.ended[t.id].verdict in ("error", None)
        ]

    def keep(self, outcome: Outcome) -> None:
        write_whole(self.folder / "trials" / f"{outcome.run_id}.json", outcome.model_dump_json())
        self.ended[outcome.run_id] = outcome


def spent_on(bills: Path) -> float:
    return sum(call.cost_usd or 0 for bill in bills.glob("*") for call in Record(bill).all(Consulted))


def new_plan(
    suite: str, entries: Sequence[Entry], template: Request, models: Sequence[str], repeats: int
) -> Plan:
    def frozen(entry: Entry) -> Entry:
        if isinstance(entry.source, Path):
            with suppress(InputError):  # Its trials say why. One broken task must not stop the rest.
                return entry.model_copy(update={"request": entry.resolved(template)})
        return entry

    unique = tuple(dict.fromkeys(models)) or (None,)
    return Plan(
        suite=suite, template=template, entries=tuple(map(frozen, entries)), models=unique, repeats=repeats
    )


@contextmanager
def open_batch(plan: Plan, out: Path | None) -> Iterator[Batch]:
    """The batch that `out` holds or, if it holds none, a new one for `plan`."""
    folder = (out or home("batches") / plan.id).absolute()
    if folder.exists() and not (folder / "batch.json").exists() and set(os.listdir(folder)) - {"lock"}:  # noqa: PTH208
        raise InputError(f"{folder} is not empty, and holds no batch.")
    try:
        with FileLock(folder / "lock", blocking=False):
            if not (folder / "batch.json").exists():
                write_whole(folder / "batch.json", plan.model_dump_json())
            batch = Batch(folder)
            if batch.plan.suite != plan.suite:
                raise InputError(f"{folder} holds a batch of {batch.plan.suite}. Name another --out.")
            with suppress(FileNotFoundError):
                shutil.move(plan.bills, folder / f"bills-{plan.id}")
            yield batch
    except Timeout:
        raise InputError(f"The batch in {folder} is still going.") from None
