"""A run's result: a pure reading of its events. It is what `--json` prints and `result.json` holds."""

from pathlib import Path

from runner.frozen import Frozen
from runner.record import events
from runner.record.judgement import CheckResult, Evidence, Strength, Verdict
from runner.record.log import Record

EXIT_STATUS: dict[Verdict | None, int] = {"pass": 0, "fail": 1, "review": 3, "error": 4, None: 130}


class AttemptResult(Frozen):
    verdict: Verdict
    visible_verdict: Verdict
    tree: str
    turn: int


class Result(Frozen):
    run_id: str
    title: str
    repo: Path
    base: str
    model: str | None
    sandbox: str
    batch: str | None
    started_at: float
    seconds: float

    verdict: Verdict | None
    """None when the run was interrupted or killed, or is still going."""
    reasons: tuple[str, ...]
    shown: tuple[str, ...]
    checks: tuple[CheckResult, ...]
    evidence: tuple[Evidence, ...]
    strength: Strength
    not_run: tuple[str, ...]
    not_enforced: tuple[str, ...]
    grants: tuple[str, ...]

    stop: events.Stop | None
    first_attempt: Verdict | None
    attempts: tuple[AttemptResult, ...]
    failed_actions: int
    """Before the first attempt."""
    red_check_runs: int
    """Before the first attempt."""
    turns: int
    cost_usd: float | None

    branch: str | None
    commit: str | None
    files: tuple[events.FileChange, ...]
    left_out: tuple[str, ...]
    run_dir: Path

    @property
    def clean(self) -> bool:
        """A first attempt that passed with no stumble on the way."""
        return self.first_attempt == self.verdict == "pass" and not (
            self.failed_actions or self.red_check_runs
        )


def result_of(record: Record) -> Result:
    starts = record.all(events.Started)
    started, contract = starts[-1], starts[-1].contract
    since_start = record.events[record.events.index(started) :]
    stopped = next((event for event in reversed(since_start) if isinstance(event, events.Stopped)), None)
    saved, attempts, turns = record.last(events.Saved), record.all(events.Attempt), record.all(events.Turn)
    verdict, reasons = final_verdict(record, stopped)
    judgement = attempts[-1].recorded if attempts and verdict else None
    measured = record.last(events.Measured)
    early = record.events[: record.events.index(attempts[0])] if attempts else record.events
    costs = [turn.cost_usd for turn in turns]
    return Result(
        run_id=record.id,
        title=contract.title,
        repo=contract.repo,
        base=contract.base,
        model=started.model,
        sandbox=started.sandbox,
        batch=started.batch,
        started_at=starts[0].at,
        seconds=sum(
            later.at - earlier.at
            for earlier, later in zip(record.events, record.events[1:], strict=False)
            if not isinstance(later, events.Started)
        ),
        verdict=verdict,
        reasons=reasons,
        shown=judgement.shown if judgement else (),
        checks=judgement.checks if judgement else (),
        evidence=judgement.evidence if judgement else (),
        strength=measured.strength
        if measured and attempts and measured.tree == attempts[-1].tree
        else Strength(),
        not_run=contract.not_run,
        not_enforced=contract.not_enforced,
        grants=started.grants,
        stop=stopped.stop if stopped else None,
        first_attempt=attempts[0].recorded.verdict if attempts else verdict,
        attempts=tuple(
            AttemptResult(
                verdict=a.recorded.verdict, visible_verdict=a.visible.verdict, tree=a.tree, turn=a.turn
            )
            for a in attempts
        ),
        failed_actions=sum(isinstance(event, events.Action) and event.failed for event in early),
        red_check_runs=sum(isinstance(event, events.Advice) and event.red for event in early),
        turns=len(turns),
        cost_usd=None if None in costs else sum(cost or 0 for cost in costs),
        branch=started.branch if saved and saved.commit else None,
        commit=saved.commit if saved else None,
        files=saved.files if saved else (),
        left_out=saved.left_out if saved else (),
        run_dir=record.folder,
    )


def final_verdict(record: Record, stopped: events.Stopped | None) -> tuple[Verdict | None, tuple[str, ...]]:
    if stopped is None or stopped.stop == "interrupted":
        return None, ()
    attempt, snapshot = record.last(events.Attempt), record.last(events.Snapshot)
    judgement = attempt.recorded if attempt and (not snapshot or snapshot.tree == attempt.tree) else None
    if judgement and (stopped.stop != "error" or judgement.verdict == "pass"):
        return judgement.verdict, tuple(map(str, judgement.reasons))
    return "error", (stopped.detail or "The last tree was not judged.",)


def store_result(record: Record) -> Result:
    result = result_of(record)
    draft = record.folder / "result.draft"
    draft.write_text(result.model_dump_json())
    draft.replace(record.folder / "result.json")
    return result
