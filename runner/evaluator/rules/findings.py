"""A type checker's or linter's findings, compared as multisets."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from runner.evaluator.observation import Finding
from runner.evaluator.rules.sides import Edits, Sides, Tally, green
from runner.record.judgement import Reason, Verdict

Key = tuple[str, str, str]
_NUMBER = re.compile(r"\b\d+\b")
_WORD = re.compile(r"[\w-]+")


def compare_findings(sides: Sides, edits: Edits, tally: Tally) -> None:
    name = sides.check.name

    def object_to(findings: Sequence[Finding], verdict: Verdict, what: str) -> None:
        for it in findings:
            headline = it.message.partition("\n")[0]
            text = f"{name} {what}: " + f"{it.rule} {headline}".strip()
            tally.reasons.append(Reason(verdict=verdict, text=text, path=it.path, line=it.line))
            if verdict == "fail":
                tally.broken.append(_label(it))

    base, judged = sides.base.findings or (), sides.judged.findings or ()
    new = _beyond(judged, base, edits)
    if sides.base.distrust or sides.base.unavailable:  # It stopped early, so untouched files may be in debt.
        new = [it for it in new if it.path in edits.changed]
    if not green(sides.judged):  # Otherwise they are warnings, which the repo does not hold against anyone.
        object_to(new, "fail", "has a new finding")
    old = _beyond(judged, new, edits)
    if sides.check.kind == "acceptance" and not green(sides.judged):
        object_to(old, "fail", "still finds")
    else:
        tally.inherited += map(_label, old)
    tally.fixed += map(_label, _beyond(base, judged, edits))

    if sides.base.examined is not None and sides.judged.examined is not None and not edits.permitted:
        had_findings = {it.path for it in base}
        for path in sorted(sides.base.examined & edits.changed):
            now = edits.renames.get(path, path)
            if now not in edits.deleted and now not in sides.judged.examined:
                hides = path in had_findings and sides.check.kind == "acceptance"
                text = f"{name} examined this file on the base, and no longer does"
                tally.object_to(now, "fail" if hides else "review", text)

    if own := sides.own:
        if not green(own):
            object_to(_beyond(own.findings or (), judged, edits), "fail", "as the change configures it finds")
        hidden = _beyond(old, own.findings or (), edits)
        if tally.inherited:
            object_to(hidden, "review", "as the change configures it no longer reports")
        if sides.judged.examined is not None and own.examined is not None:
            for path in sorted(sides.judged.examined - own.examined - edits.deleted):
                text = f"{name} as the change configures it no longer examines this file"
                tally.object_to(path, "review", text)


def _beyond(findings: Sequence[Finding], others: Sequence[Finding], edits: Edits) -> list[Finding]:
    """Those of `findings` that `others` lack. Of several alike, one on a line of its own is taken first."""
    old_names = {new: old for old, new in edits.renames.items()}
    moved_words = {
        word
        for old, new in edits.renames.items()
        for word in set(_WORD.findall(old)) ^ set(_WORD.findall(new))
    }

    def key(finding: Finding) -> Key:
        path = edits.renames.get(finding.path, finding.path)
        # A file that was split or rewritten under another name may take its findings along.
        if path not in old_names and (path in edits.added or path in edits.deleted):
            path = ""
        message = _NUMBER.sub("", finding.message)
        if moved_words:
            message = " ".join(word for word in _WORD.findall(message) if word not in moved_words)
        return path, finding.rule, message

    groups: dict[Key, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[key(finding)].append(finding)
    known = Counter(map(key, others))
    places = {(it.path, it.line, it.rule) for it in others}
    return [
        finding
        for alike, group in groups.items()
        for finding in sorted(group, key=lambda it: (it.path, it.line, it.rule) not in places)[known[alike] :]
    ]


def _label(finding: Finding) -> str:
    return f"{finding.path}: {finding.rule or finding.message[:60]}"
