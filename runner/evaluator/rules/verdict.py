"""The verdict on a whole change."""

from collections.abc import Iterator, Sequence

from runner.evaluator.rules.checks import compare
from runner.evaluator.rules.sides import Edits, Sides, Tally
from runner.evaluator.rules.summary import AUTHORS, absent_checks, check_result, shown
from runner.record.judgement import WORST_FIRST, Evidence, Judgement, Reason
from runner.task.contract import Contract

MAX_REASONS = 20
MAX_EVIDENCE = 50
Compared = Sequence[tuple[Sides, Tally]]


def decide(
    contract: Contract,
    observed: Sequence[Sides],
    edits: Edits,
    objections: Sequence[Reason] = (),
    required: Sequence[str] = (),
) -> Judgement:
    """`objections` come from the diff alone. `required` are the task's files that hold tests."""
    tallies = [compare(sides, edits) for sides in observed]
    compared = list(zip(observed, tallies, strict=True))
    found = dict.fromkeys(evidence for tally in tallies for evidence in tally.evidence)
    evidence = sorted(found, key=lambda it: list(AUTHORS).index(it.author))
    reasons = [*objections, *(reason for tally in tallies for reason in tally.reasons)]
    if not edits.changed:
        reasons.insert(0, Reason(verdict="fail", text="nothing changed"))
    if missing := {check.name for check in contract.checks} - {sides.check.name for sides in observed}:
        reasons.append(Reason(verdict="error", text=f"no result for {', '.join(sorted(missing))}"))
    reasons += _unproven_overlays(contract, compared, edits, required)
    if all(reason.verdict == "review" for reason in reasons):
        reasons += _on_evidence(contract, compared, evidence, alone=not reasons)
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
    contract: Contract, compared: Compared, edits: Edits, required: Sequence[str]
) -> Iterator[Reason]:
    if not all(overlay.approved for overlay in contract.overlays):
        yield Reason(verdict="review", text="a model derived the acceptance tests, and nobody approved them")
    running = [(sides, tally) for sides, tally in compared if sides.check.kind in ("tests", "acceptance")]
    reports = [it.tests for sides, _ in running for it in (sides.base, sides.judged) if it.tests]
    collected = {case.path for report in reports for case in report.values()}
    opaque = [(sides, tally) for sides, tally in running if not (sides.judged.tests or sides.judged.findings)]
    for path in required:
        whose = "hidden" if edits.authors[path] == "hidden" else "given"
        if path in collected or None in collected:
            continue
        if red := next((sides for sides, tally in opaque if sides.check.name in tally.inherited), None):
            text = f"{red.check.name} is red, so these {whose} tests have not passed"
            yield Reason(verdict="fail", text=text, path=path, detail=red.judged.output[-1200:])
        elif not any(tally.fixed or tally.evidence for _, tally in opaque):
            yield Reason(verdict="review", text=f"no check was seen to run these {whose} tests", path=path)


def _on_evidence(
    contract: Contract, compared: Compared, evidence: Sequence[Evidence], alone: bool
) -> Iterator[Reason]:
    suites = [tally for sides, tally in compared if sides.check.kind == "tests"]
    if not compared:
        text = "there is no check to run: name one in runner.toml, or give the task a criterion or tests"
        yield Reason(verdict="review", text=text)
    elif not evidence and not any(tally.ran for tally in suites or (tally for _, tally in compared)):
        yield Reason(verdict="review", text="the checks show nothing: they ran no tests, or were red already")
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
