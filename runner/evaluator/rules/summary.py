"""What was shown, in rows and in a few plain lines."""

from collections import Counter
from collections.abc import Iterator, Sequence

from runner.evaluator.observation import Observation
from runner.evaluator.rules.sides import Sides, Tally, green
from runner.record.judgement import CheckResult, Evidence, Status
from runner.task.contract import Author, Contract, Kind

MAX_NAMES = 200
AUTHORS: dict[Author, str] = {
    "hidden": "a hidden test",
    "task": "from the task",
    "repo": "already in the repo",
    "derived": "derived from the task by a model",
    "candidate": "written with the change",
}
"""The most independent first."""
_NO_EVIDENCE = "Evidence: none. For a refactor or a change to docs, say `evidence: none`."
_KINDS: tuple[Kind, ...] = ("tests", "types", "lint", "build")


def check_result(sides: Sides, tally: Tally) -> CheckResult:
    check, last = sides.check, sides.own or sides.judged
    return CheckResult(
        name=check.name,
        kind=check.kind,
        status=_status(tally),
        command=check.command,
        base=describe(sides.base),
        candidate=describe(sides.judged if tally.broken and green(last) else last),
        seconds=round(last.seconds, 2),
        fixed=tuple(tally.fixed[:MAX_NAMES]),
        broken=tuple(tally.broken[:MAX_NAMES]),
        inherited=tuple(tally.inherited[:MAX_NAMES]),
        flaky=tuple(tally.flaky[:MAX_NAMES]),
    )


def absent_checks(contract: Contract) -> list[CheckResult]:
    present = {check.kind for check in contract.checks}
    return [CheckResult(name=kind, kind=kind, status="absent") for kind in _KINDS if kind not in present]


def describe(observation: Observation) -> str:
    if observation.unavailable:
        return "could not run"
    counts = Counter(case.outcome for case in (observation.tests or {}).values())
    parts = [f"{counts[it]:,} {it}" for it in ("passed", "failed", "skipped") if counts[it]]
    if findings := len(observation.findings or ()):
        parts.append(f"{findings:,} finding{'s' * (findings > 1)}")
    if observation.timed_out:
        parts.append("timed out")
    if not parts and observation.tests is not None:
        return "no tests"
    return ", ".join(parts) or ("clean" if green(observation) else f"exit {observation.status}")


def shown(contract: Contract, tallies: Sequence[Tally], evidence: Sequence[Evidence]) -> Iterator[str]:
    groups = {
        "Fixed": [tally.fixed for tally in tallies],
        "Newly broken or still required": [tally.broken for tally in tallies],
        "Inherited, red with and without the change": [tally.inherited for tally in tallies],
        "Flaky": [tally.flaky for tally in tallies],
    }
    for title, lists in groups.items():
        if names := list(dict.fromkeys(name for names in lists for name in names)):
            yield f"{title}: {_some(names)}."
    for author, words in AUTHORS.items():
        if names := [it.name for it in evidence if it.author == author]:
            yield f"Evidence, {words}: {_some(names)}."
    if not evidence:
        yield _NO_EVIDENCE if contract.needs_evidence else "Evidence: none asked for."
    yield from list(dict.fromkeys(note for tally in tallies for note in tally.notes))[:5]
    if contract.not_run:
        yield f"Not run: {_some(contract.not_run)}."


def _status(tally: Tally) -> Status:
    verdicts = {reason.verdict for reason in tally.reasons}
    if "fail" in verdicts:
        return "fail"
    if "error" in verdicts:
        return "error"
    return "inherited" if tally.inherited else "pass" if tally.ran else "absent"


def _some(names: Sequence[str]) -> str:
    listed = ", ".join(name if len(name) <= 100 else f"{name[:99]}…" for name in names[:3])
    return f"{listed} and {len(names) - 3:,} more" if names[3:] else listed
