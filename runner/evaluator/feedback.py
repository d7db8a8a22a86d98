"""A judgement as the model hears it: what newly fails and why, not a log."""

import re

from runner.record.judgement import Judgement

MAX_CHARACTERS = 4000
_MAX_LINE, _MAX_DETAIL = 300, 1200
_VARYING = re.compile(r"0x[0-9a-f]+|/tmp/\S+|\d+\.\d+ ?m?s\b|:\d+\b|line \d+")
_OPENING = {
    "pass": "Verdict: pass.",
    "fail": "Verdict: fail.",
    "review": "Verdict: review. A person would have to accept the following.",
    "error": "Verdict: error. The checks could not tell, through no fault of the change.",
}


def feedback(judgement: Judgement) -> str:
    lines, room, told = [_OPENING[judgement.verdict]], MAX_CHARACTERS, set()
    for index, reason in enumerate(judgement.reasons):
        entry = f"- {str(reason)[:_MAX_LINE]}"
        detail = reason.detail.strip()[:_MAX_DETAIL]
        if detail and detail not in told and len(detail) < room - 2 * _MAX_LINE:
            told.add(detail)
            entry += f"\n{detail}"
        if (room := room - len(entry)) < 0:
            lines.append(f"- and {len(judgement.reasons) - index} more")
            break
        lines.append(entry)
    if ran := [f"{check.name[:60]}: {check.candidate}" for check in judgement.checks if check.candidate]:
        lines.append(f"Checks: {'; '.join(ran)}"[:_MAX_LINE])
    if inherited := sum(len(check.inherited) for check in judgement.checks):
        lines.append(f"Failures and findings that the base has too ({inherited}) do not count against you.")
    return "\n".join(lines)


def same_failure(first: Judgement, second: Judgement) -> bool:
    """Whether an attempt made no progress: the same things fail in the same way, wherever they now stand."""

    def essence(judgement: Judgement) -> set[tuple[str | None, str]]:
        worst = (reason for reason in judgement.reasons if reason.verdict == judgement.verdict)
        return {(reason.path, _VARYING.sub("", reason.text + reason.detail)) for reason in worst}

    return first.verdict == second.verdict != "pass" and essence(first) == essence(second)
