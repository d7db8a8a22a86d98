"""The rules on one check: what its reports say, and whether its exit status agrees."""

import re
from collections.abc import Iterator, Set
from dataclasses import replace

from runner.evaluator.observation import Observation
from runner.evaluator.rules.findings import compare_findings
from runner.evaluator.rules.sides import STATUS, Edits, Side, Sides, Tally, ending, green
from runner.evaluator.rules.suites import Suite
from runner.evaluator.rules.trust import could_run, doubt
from runner.record.judgement import Evidence, Reason
from runner.task.contract import Check

_COVERAGE = re.compile(r"coverage.*(threshold|not reached|fail.under|less than)|threshold.*coverage", re.I)


def compare(sides: Sides, edits: Edits) -> Tally:
    tally, sides = Tally(), _with_tests_to_run(sides)
    if not could_run(sides, tally):
        return tally
    observed = [it for it in (sides.base, sides.judged, sides.own) if it]
    has_tests = any(it.tests or (it.tests is not None and not it.distrust) for it in observed)
    # A report that is missing or false would only add noise. One that broke off still says where.
    if all(_explained(it) or not it.distrust or sides.base.distrust for it in observed):
        if has_tests:
            Suite(sides, edits, tally).compare()
        if any(it.findings is not None for it in observed):
            compare_findings(sides, edits, tally)
    doubt(sides, edits, tally)
    if not tally.failed:
        _compare_statuses(sides, edits, tally, has_tests)
    if sides.dropped:
        check = sides.check
        hides_failure = check.kind == "tests" and not green(sides.judged)
        text = f"the change takes away the check {check.name}" + ", which is red" * hides_failure
        tally.object_to(check.origin, "fail" if hides_failure else "review", text)
    return tally


def red_addition(check: Check, seen: Observation, inherited: Set[str]) -> Iterator[Reason]:
    """A check that only the candidate has must be clean. It proves nothing, since it was never frozen.
    Set-up did not provide for it, so one that was merely detected counts only by its report."""
    failed = {test for test, case in (seen.tests or {}).items() if case.outcome == "failed"}
    is_telling = _explained(seen) or (check.origin == "runner.toml" and not seen.unavailable)
    if is_telling and not green(seen) and not (failed and failed <= inherited):
        text = f"the change adds the check {check.name}, which {_how(seen)}"
        yield Reason(verdict="fail", text=text, path=check.origin, detail=ending(seen))


def _with_tests_to_run(sides: Sides) -> Sides:
    """A criterion may name tests that are yet to be written. Only the candidate's own can then judge."""
    has_none = not (sides.base.tests or sides.judged.tests) and sides.own and sides.own.tests
    is_unmet = sides.check.kind == "acceptance" and not green(sides.judged)
    if is_unmet and sides.own and (sides.names_new_tests or has_none):
        nothing = Observation(status=1, seconds=0, output="", tests=sides.own.tests and {})
        return replace(sides, base=nothing, judged=sides.own, own=None, names_new_tests=True)
    return replace(sides, names_new_tests=False)


def _compare_statuses(sides: Sides, edits: Edits, tally: Tally, has_tests: bool) -> None:
    """For what the reports leave unexplained, and for commands that have none."""
    check, base, judged, own = sides.check, sides.base, sides.judged, sides.own
    if has_tests and not tally.ran:
        tally.notes.append(f"{check.name} ran no tests.")
        if check.kind == "acceptance":
            tally.object("fail", f"the criterion `{check.command}` ran no tests", detail=ending(judged))
    elif green(judged) or (has_tests and not judged.tests and own and own.tests):
        if own and not green(own) and not _explained(own):
            _turned_red(sides, "own", edits, tally)
        elif not green(base):
            _turned_green(sides, edits, tally, has_tests)
        elif not has_tests:
            _own_evidence(sides, edits, tally)
    elif _explained(judged) or tally.broken:
        return
    elif green(base) or _explained(base):
        _turned_red(sides, "judged", edits, tally)
    else:
        _still_red(sides, tally, has_tests)


def _still_red(sides: Sides, tally: Tally, has_tests: bool) -> None:
    check, judged = sides.check, sides.judged
    if sides.own and green(sides.own):
        if not (_misses_coverage(judged) or tally.is_flake(sides, STATUS, "judged")):
            text = f"{check.name} is red as the base has it, and green only as the change has it"
            tally.object("fail", text, detail=ending(judged))
    elif check.kind == "acceptance":
        tally.object("fail", f"the criterion `{check.command}` {_how(judged)}", detail=ending(judged))
    elif not has_tests:
        tally.inherited.append(check.name)
        tally.notes.append(f"{check.name} was red already and has no report to compare, so it shows nothing.")
        tally.ran = False


def _turned_red(sides: Sides, side: Side, edits: Edits, tally: Tally) -> None:
    """Its exit status is red, and no failed test or finding says why."""
    check, base, own = sides.check, sides.base, sides.own
    red = own if own and side == "own" else sides.judged
    is_criterion, is_mended = check.kind == "acceptance", side == "judged" and own is not None and green(own)
    if _misses_coverage(red):
        # The base's tests cannot cover new code, but the candidate's can.
        if not is_mended and (is_criterion or not _misses_coverage(base)):
            text = f"{check.name} passes its tests but misses a coverage threshold"
            tally.object("fail" if is_criterion else "review", text, detail=ending(red))
    elif side == "judged" and red.tests and not (green(base) or is_criterion or own):
        # A later step of the command may have been red all along, behind the tests that failed.
        tally.object("review", f"{check.name} passes its tests but still {_how(red)}", detail=ending(red))
    elif red.timed_out or not tally.is_flake(sides, STATUS, side):
        tally.broken.append(check.name)
        if is_mended and edits.tests and green(base) and check.kind in ("tests", "acceptance"):
            text = f"{check.name} {_how(red)} with the base's tests, and passes with them edited"
            tally.object_to(min(edits.tests), "review", text, ending(red))
        else:
            when = "as the change configures it" if side == "own" else "with the change"
            tally.object("fail", f"{check.name} {_how(red)} {when}", detail=ending(red))


def _turned_green(sides: Sides, edits: Edits, tally: Tally, has_tests: bool) -> None:
    check, unfixed = sides.check, sides.unfixed
    if sides.names_new_tests:
        if not has_tests:
            _own_evidence(sides, edits, tally)
        return
    # A flake may have turned the status, and so may tests that the candidate wrote.
    if has_tests and not tally.fixed and (_explained(sides.base) or not sides.base.tests):
        return
    if not (tally.fixed or has_tests):
        tally.fixed.append(check.name)
    needs_no_fix = unfixed is not None and green(unfixed)
    if check.kind == "acceptance":
        tally.evidence.insert(0, Evidence(name=check.command, author="task"))
    elif check.kind == "tests" and not has_tests and not needs_no_fix:
        tally.evidence.append(Evidence(name=check.name, author=min(edits.authors.values(), default="repo")))
    if needs_no_fix and not has_tests and (changed := edits.harness - edits.permitted):
        text = f"as the change has it, {check.name} would pass without the fix too"
        tally.object_to(min(changed), "review", text)


def _own_evidence(sides: Sides, edits: Edits, tally: Tally) -> None:
    unfixed, own = sides.unfixed, sides.own or sides.judged
    if unfixed and green(own) and not (green(unfixed) or unfixed.unavailable):
        tally.notes += [f"Not counted as evidence: {path} {why}." for path, why in edits.hollow.items()]
        if not edits.hollow:
            tally.evidence.append(Evidence(name=sides.check.name, author="candidate"))


def _explained(observation: Observation) -> bool:
    """Whether its report says why it is red."""
    failed = any(case.outcome == "failed" for case in (observation.tests or {}).values())
    return failed or bool(observation.findings)


def _misses_coverage(observation: Observation) -> bool:
    return bool(observation.tests and not observation.distrust and _COVERAGE.search(observation.output))


def _how(observation: Observation) -> str:
    return "times out" if observation.timed_out else f"exits with {observation.status}"
