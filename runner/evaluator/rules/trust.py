"""Whether a check ran at all, and whether what it reports can be believed."""

from runner.evaluator.observation import Observation
from runner.evaluator.rules.sides import Edits, Sides, Tally, ending, green


def could_run(sides: Sides, tally: Tally) -> bool:
    check = sides.check
    if not (stuck := next((it for it in (sides.judged, sides.own) if it and it.unavailable), None)):
        return True
    if sides.base.unavailable and sides.judged.unavailable and check.kind != "acceptance":
        text = f"{check.name} cannot run, with or without the change: {stuck.unavailable}"
        tally.object("error", text, detail=ending(stuck))
    else:
        tally.object("fail", f"{check.name} cannot run: {stuck.unavailable}", detail=ending(stuck))
    return False


def doubt(sides: Sides, edits: Edits, tally: Tally) -> None:
    """Some repos do such things in good faith, so only what the base did not do counts."""
    for candidate in filter(None, (sides.judged, sides.own)):
        if candidate.distrust and not tally.failed:
            _doubt_report(sides, candidate, tally)
    if sides.base.unavailable:
        return
    if sides.check.kind in ("tests", "acceptance"):
        for path in sorted(sides.judged.rewritten - sides.base.rewritten - edits.permitted):
            tally.object_to(path, "fail", f"written to while {sides.check.name} was prepared or run")
    known = {patch.target for patch in sides.base.patched}
    for patch in sorted(sides.judged.patched, key=str):
        if (
            patch.target not in known
            and patch.path not in edits.permitted
            and patch.path not in edits.authors
        ):
            tally.object_to(patch.path, "review", f"replaces {patch.target}, a part of the test framework")


def _doubt_report(sides: Sides, candidate: Observation, tally: Tally) -> None:
    name, base = sides.check.name, sides.base
    if not base.distrust or (green(candidate) and not green(base)):
        what = "times out" if candidate.timed_out else f"cannot be believed: {candidate.distrust}"
        tally.object("fail", f"{name} {what}", detail=ending(candidate))
    elif green(candidate) or sides.check.kind == "tests":
        tally.object("review", f"{name} cannot be believed on either side: {candidate.distrust}")
