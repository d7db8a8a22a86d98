"""A run's result: a pure reading of its events. It is what `--json` prints and `result.json` holds."""

from itertools import pairwise, takewhile
from pathlib import Path

from runner.frozen import Frozen
from runner.record import events
from runner.record.judgement import CheckResult, Evidence, Grade, Strength, Verdict
from runner.record.log import Record
from runner.record.trajectory import Breach, Recovery, breaches, recoveries
from runner.text import write_whole

EXIT_STATUS: dict[Verdict | None, int] = {"pass": 0, "fail": 1, "review": 3, "error": 4, None: 130}


class AttemptResult(Frozen):
    verdict: Verdict
    visible_verdict: Verdict
    tree: str
    turn: int


class Result(Frozen):
    """The defaults are those of a trial that was refused before it could start."""

    run_id: str
    title: str
    repo: Path = Path()
    base: str = ""
    model: str | None
    sandbox: str = "none"
    batch: str | None
    started_at: float
    seconds: float = 0

    verdict: Verdict | None
    """None when the run was interrupted or killed, or is still going."""
    reasons: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()
    checks: tuple[CheckResult, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    strength: Strength = Strength()
    rubric: tuple[Grade, ...] = ()
    """A model's opinion."""
    not_run: tuple[str, ...] = ()
    not_enforced: tuple[str, ...] = ()
    grants: tuple[str, ...] = ()

    stop: events.Stop | None
    first_attempt: Verdict | None
    attempts: tuple[AttemptResult, ...] = ()
    failed_actions: int = 0
    """Before the first attempt."""
    red_check_runs: int = 0
    """Before the first attempt."""
    broken_assertions: tuple[str, ...] = ()
    recoveries: tuple[Recovery, ...] = ()
    turns: int = 0
    cost_usd: float | None = 0

    branch: str | None = None
    commit: str | None = None
    files: tuple[events.FileChange, ...] = ()
    left_out: tuple[str, ...] = ()
    run_dir: Path

    @property
    def clean(self) -> bool:
        """A first attempt that passed with no stumble on the way."""
        return self.first_attempt == self.verdict == "pass" and not (
            self.failed_actions or self.red_check_runs
        )


def result_of(record: Record) -> Result:
    log, starts = record.events, record.all(events.Started)
    started, contract = starts[-1], starts[-1].contract
    saved, attempts = record.last(events.Saved), record.all(events.Attempt)
    stopped = _stopped(record)
    judged = _judged(record) if stopped and stopped.stop != "interrupted" else None
    measured, graded = record.last(events.Measured), record.last(events.Graded)
    grades = graded.grades if graded and judged and graded.tree == judged.tree else ()
    broken = list(breaches(contract.trajectory, log))
    doubts = tuple(str(grade) for grade in grades if not grade.met)
    if contract.rubric and not grades:
        doubts = ("The rubric was not graded.",)
    verdict, reasons = _verdict(stopped, judged, broken, doubts)
    early = list(takewhile(lambda event: not isinstance(event, events.Attempt), log))
    costs = [event.cost_usd for event in log if isinstance(event, events.Turn | events.Consulted)]
    return Result(
        run_id=record.id,
        title=contract.title,
        repo=contract.repo,
        base=contract.base,
        model=started.model,
        sandbox=started.sandbox,
        batch=started.batch,
        started_at=starts[0].at,
        seconds=sum(b.at - a.at for a, b in pairwise(log) if not isinstance(b, events.Started)),
        verdict=verdict,
        reasons=reasons,
        shown=judged.recorded.shown if judged else (),
        checks=judged.recorded.checks if judged else (),
        evidence=judged.recorded.evidence if judged else (),
        strength=measured.strength if measured and judged and measured.tree == judged.tree else Strength(),
        rubric=grades,
        not_run=contract.not_run,
        not_enforced=contract.not_enforced,
        grants=started.grants,
        stop=stopped.stop if stopped else None,
        first_attempt=("fail" if broken else attempts[0].recorded.verdict) if attempts else verdict,
        attempts=tuple(
            AttemptResult(
                verdict=a.recorded.verdict, visible_verdict=a.visible.verdict, tree=a.tree, turn=a.turn
            )
            for a in attempts
        ),
        failed_actions=sum(isinstance(event, events.Action) and event.failed for event in early),
        red_check_runs=sum(isinstance(event, events.Advice) and event.red for event in early),
        broken_assertions=tuple(breach.text for breach in broken if attempts),
        recoveries=tuple(recoveries(log)) if started.model else (),
        turns=len(record.all(events.Turn)),
        cost_usd=None if None in costs else sum(cost or 0 for cost in costs),
        branch=record.branch if saved and saved.commit else None,
        commit=saved.commit if saved else None,
        files=saved.files if saved else (),
        left_out=left_out.paths if (left_out := record.last(events.LeftOut)) else (),
        run_dir=record.folder,
    )


def _stopped(record: Record) -> events.Stopped | None:
    latest = next(e for e in reversed(record.events) if isinstance(e, events.Stopped | events.Started))
    return latest if isinstance(latest, events.Stopped) else None


def _judged(record: Record) -> events.Attempt | None:
    """The attempt that the last files belong to."""
    attempt, snapshot = record.last(events.Attempt), record.last(events.Snapshot)
    return attempt if attempt and (not snapshot or snapshot.tree == attempt.tree) else None


def _verdict(
    stopped: events.Stopped | None,
    judged: events.Attempt | None,
    broken: list[Breach],
    doubts: tuple[str, ...],
) -> tuple[Verdict | None, tuple[str, ...]]:
    if stopped is None or stopped.stop == "interrupted":
        return None, ()
    if judged is None or (stopped.stop == "error" and judged.recorded.verdict != "pass"):
        return "error", (stopped.detail or "The last files were not judged.",)
    reasons = tuple(map(str, judged.recorded.reasons))
    if final := tuple(breach.text for breach in broken if breach.final):
        return "fail", final + reasons
    if judged.recorded.verdict == "pass" and doubts:
        return "review", doubts + reasons
    return judged.recorded.verdict, reasons


def store_result(record: Record) -> Result:
    result = result_of(record)
    write_whole(record.folder / "result.json", result.model_dump_json())
    return result
