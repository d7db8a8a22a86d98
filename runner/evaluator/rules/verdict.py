"""The verdict on a whole change."""

from collections.abc import Iterator, Sequence
from posixpath import splitext

from runner.evaluator.rules.checks import compare
from runner.evaluator.rules.sides import Edits, Sides, Tally
from runner.evaluator.rules.summary import AUTHORS, absent_checks, check_result, shown
from runner.record.judgement import WORST_FIRST, Evidence, Judgement, Reason
from runner.task.contract import Contract

MAX_REASONS = 20
MAX_EVIDENCE = 50


def decide(
    contract: Contract,
    observed: Sequence[Sides],
    edits: Edits,
    objections: Sequence[Reason] = (),
    required: Sequence[str] = (),
) -> Judgement:
    """`objections` come from the diff alone. `required` are the task's files that hold tests."""
    tallies = [compare(sides, edits) for sides in observed]
    found = dict.fromkeys(evidence for tally in tallies for evidence in tally.evidence)
    evidence = sorted(found, key=lambda it: list(AUTHORS).index(it.author))
    reasons = [*objections, *(reason for tally in tallies for reason in tally.reasons)]
    if not edits.changed:
        reasons.insert(0, Reason(verdict="fail", text="nothing changed"))
    if missing := {check.name for check in contract.checks} - {sides.check.name for sides in observed}:
        reasons.append(Reason(verdict="error", text=f"no result for {', '.join(sorted(missing))}"))
    reasons += _unproven_overlays(contract, observed, tallies, edits, required)
    if all(reason.verdict == "review" for reason in reasons):
        reasons += _on_evidence(contract, tallies, evidence, alone=not reasons)
    return conclude(reasons).model_copy(
        update={
            "checks": (*map(check_result, observed, tallies), *absent_checks(contract)),
            "evidence": tuple(evidence[:MAX_EVIDENCE]),
            "shown": tuple(shown(contract, tallies, evidence)),
        }
    )


def conclude(reasons: Sequence[Reason]) -> Judgement:
    """The worst of the reasons decides."""
    # A test that both a check and a criterion run is told of once.
    distinct = {
        (it.verdict, it.path, it.line, it.detail, it.text.partition(" fails")[0]): it for it in reasons
    }
    ordered = sorted(distinct.values(), key=lambda reason: WORST_FIRST.index(reason.verdict))
    if rest := ordered[MAX_REASONS:]:
        ordered[MAX_REASONS:] = [Reason(verdict=rest[0].verdict, text=f"and {len(rest):,} more")]
    return Judgement(verdict=ordered[0].verdict, reasons=tuple(ordered))


def _unproven_overlays(
    contract: Contract,
    observed: Sequence[Sides],
    tallies: Sequence[Tally],
    edits: Edits,
    required: Sequence[str],
) -> Iterator[Reason]:
    if not all(overlay.approved for overlay in contract.overlays):
        yield Reason(verdict="review", text="a model derived the acceptance tests, and nobody approved them")
    running = [
        pair for pair in zip(observed, tallies, strict=True) if pair[0].check.kind in ("tests", "acceptance")
    ]
    reports = [it.tests for sides, _ in running for it in (sides.base, sides.judged) if it.tests]
    collected = {case.path for report in reports for case in report.values()}
    opaque = [(sides, tally) for sides, tally in running if not (sides.judged.tests or sides.judged.findings)]
    for path in required:
        whose = "hidden" if edits.authors[path] == "hidden" else "given"
        if path in collected or None in collected or splitext(path)[0] in collected:
            continue
        if red := next((sides for sides, tally in opaque if sides.check.name in tally.inherited), None):
            text = f"{red.check.name} is red, so these {whose} tests have not passed"
            yield Reason(verdict="fail", text=text, path=path, detail=red.judged.output[-1200:])
        elif not any(tally.fixed or tally.evidence for _, tally in opaque):
            yield Reason(verdict="review", text=f"no check was seen to run these {whose} tests", path=path)


def _on_evidence(
    contract: Contract, tallies: Sequence[Tally], evidence: Sequence[Evidence], alone: bool
) -> Iterator[Reason]:
    if not tallies:
        text = "there is no check to run: name one in runner.toml, or give the task a criterion or tests"
        yield Reason(verdict="review", text=text)
    elif not any(tally.ran for tally in tallies):
        yield Reason(verdict="review", text="no check showed anything: each ran no tests, or was red already")
    elif contract.needs_evidence and not evidence:
        text = "nothing shows that the task was done: no test or criterion went from red to green"
        yield Reason(
            verdict="review", text=text, detail="A test that fails without the change would show it."
        )
    elif alone and evidence:
        more = f", and {len(evidence) - 1:,} more" if evidence[1:] else ""
        text = f"{evidence[0].name} ({AUTHORS[evidence[0].author]}) went from red to green{more}"
        yield Reason(verdict="pass", text=text)
    elif alone:
        yield Reason(verdict="pass", text="nothing that worked is broken, and the task asks for no evidence")
