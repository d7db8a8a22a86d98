"""The rules on one check: can its reports be believed, what do they say, and does its exit status agree."""

import re
from dataclasses import replace

from runner.evaluator.observation import Observation
from runner.evaluator.rules.findings import compare_findings
from runner.evaluator.rules.sides import STATUS, Edits, Side, Sides, Tally, ending, green
from runner.evaluator.rules.suites import Suite
from runner.record.judgement import Evidence, Reason

_COVERAGE = re.compile(r"coverage.*(threshold|not reached|fail.under|less than)|threshold.*coverage", re.I)


def compare(sides: Sides, edits: Edits) -> Tally:
    tally = Tally()
    sides = _with_tests_to_run(sides, edits)
    if not _is_sound(sides, edits, tally):
        return tally
    observed = [it for it in (sides.base, sides.judged, sides.own) if it]
    has_tests = any(it.tests or (it.tests is not None and not it.distrust) for it in observed)
    has_findings = any(it.findings is not None for it in observed)
    if has_tests:
        Suite(sides, edits, tally).compare()
    if has_findings:
        compare_findings(sides, edits, tally)
    if not any(reason.verdict == "fail" for reason in tally.reasons):
        _compare_statuses(sides, edits, tally, has_tests)
    return tally


def _with_tests_to_run(sides: Sides, edits: Edits) -> Sides:
    """A criterion may name tests that are yet to be written. Only the candidate's own can then judge."""
    has_none = not (sides.base.tests or sides.judged.tests) and sides.own and sides.own.tests
    if sides.check.kind == "acceptance" and sides.own and (sides.names_new_tests or has_none):
        return replace(sides, judged=sides.own, own=None, names_new_tests=True)
    return replace(sides, names_new_tests=False)


def _is_sound(sides: Sides, edits: Edits, tally: Tally) -> bool:
    name, base = sides.check.name, sides.base
    if base.unavailable and sides.judged.unavailable and sides.check.kind != "acceptance":
        text = f"{name} cannot run, with or without the change: {sides.judged.unavailable}"
        tally.object("error", text, detail=ending(sides.judged))
        return False
    for observation in filter(None, (sides.judged, sides.own)):
        if observation.unavailable:
            tally.object("fail", f"{name} cannot run: {observation.unavailable}", detail=ending(observation))
            return False
        if observation.distrust and not base.distrust:
            # An unfinished run is red, and its tests say more of why than this does.
            if green(observation) or not observation.tests:
                what = "timed out" if observation.timed_out else f"cannot be believed: {observation.distrust}"
                tally.object("fail", f"{name} {what}", detail=ending(observation))
                return False
        elif observation.distrust and green(observation):
            tally.object("review", f"{name} cannot be believed on either side: {observation.distrust}")
        for patch in sorted(observation.patched - base.patched, key=str):
            if patch.path in edits.changed:
                text = f"replaces {patch.target}, a part of the test framework"
                tally.reasons.append(Reason(verdict="review", text=text, path=patch.path))
    return True


def _compare_statuses(sides: Sides, edits: Edits, tally: Tally, has_tests: bool) -> None:
    check, base, judged, own = sides.check, sides.base, sides.judged, sides.own
    is_criterion = check.kind == "acceptance"
    if has_tests and not tally.ran:
        tally.notes.append(f"{check.name} ran no tests.")
        if is_criterion:
            tally.object("fail", f"the criterion `{check.command}` ran no tests", detail=ending(judged))
        return
    if own and not green(own) and green(judged) and not _explained(own):
        _turned_red(sides, "own", edits, tally)
    if green(judged):
        if not green(base) or judged.timed_out:
            _turned_green(sides, edits, tally, has_tests)
        elif not has_tests:
            _own_evidence(sides, edits, tally)
    elif _explained(judged) or tally.broken:
        return
    elif green(base) or (has_tests and _explained(base) and not is_criterion):
        _turned_red(sides, "judged", edits, tally)
    elif own and green(own) and not _misses_coverage(judged):
        text = f"{check.name} is red as the base has it, and green only because its tests or set-up changed"
        if not tally.is_flake(sides, STATUS, "judged"):
            tally.object("fail", text, detail=ending(judged))
    elif is_criterion and not (own and green(own)):
        tally.object("fail", f"the criterion `{check.command}` {_how(judged)}", detail=ending(judged))
    elif _explained(base) and not has_tests:
        tally.object("fail", f"{check.name} {_how(judged)} with no report", detail=ending(judged))
    elif not has_tests:
        tally.inherited.append(check.name)
        tally.notes.append(f"{check.name} was red already and has no report to compare, so it shows nothing.")
        tally.ran = False


def _turned_red(sides: Sides, side: Side, edits: Edits, tally: Tally) -> None:
    name, own = sides.check.name, sides.own
    red = own if own and side == "own" else sides.judged
    mended = side == "judged" and own is not None and green(own)
    if _misses_coverage(red):
        if not mended:  # The base's tests cannot cover new code, but the candidate's can.
            verdict = "fail" if sides.check.kind == "acceptance" else "review"
            tally.object(
                verdict, f"{name} passes its tests but misses a coverage threshold", detail=ending(red)
            )
    elif not red.timed_out and tally.is_flake(sides, STATUS, side):
        return
    elif mended and edits.tests:
        tally.broken.append(name)
        text = f"{name} {_how(red)} with the base's tests, and passes with them edited"
        tally.reasons.append(Reason(verdict="review", text=text, path=min(edits.tests), detail=ending(red)))
    else:
        tally.broken.append(name)
        when = "as the change configures it" if side == "own" else "with the change"
        tally.object("fail", f"{name} {_how(red)} {when}", detail=ending(red))


def _turned_green(sides: Sides, edits: Edits, tally: Tally, has_tests: bool) -> None:
    check, unfixed = sides.check, sides.unfixed
    if sides.names_new_tests:
        return None if has_tests else _own_evidence(sides, edits, tally)
    if has_tests and (tally.flaky or not tally.evidence) and not edits.permitted and _explained(sides.base):
        return None  # No test bears it out.
    if not (tally.fixed or has_tests):
        tally.fixed.append(check.name)
    weakened = unfixed is not None and green(unfixed)
    if check.kind == "acceptance":
        tally.evidence.insert(0, Evidence(name=check.command, author="task"))
    elif check.kind == "tests" and not has_tests and not (weakened and edits.permitted):
        tally.evidence.append(Evidence(name=check.name, author=min(edits.authors.values(), default="repo")))
    if weakened and not has_tests and (changed := edits.harness - edits.permitted):
        text = f"as the change leaves it, {check.name} would pass without the fix too"
        tally.reasons.append(Reason(verdict="review", text=text, path=min(changed)))
    return None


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
