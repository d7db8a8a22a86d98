"""What there is to say of a run's terms and its result, in the same words for every view."""

import json
from collections.abc import Sequence

from runner.record.events import FileChange, Gated, Started
from runner.record.judgement import Mutant
from runner.record.result import Result
from runner.review.screen import Fact
from runner.review.text import count, duration, model_name, money, one_line, ranges, some

_MEANINGS = {
    "pass": "The checks hold, and nothing that worked is broken.",
    "review": "The checks are green, but a person has to accept why.",
    "fail": "The change does not meet the task's checks.",
    "error": "The evaluator could not tell. This says nothing about the change.",
    "unverified": "The branch changed after its verdict ({verdict}). What it holds now was not judged.",
    "interrupted": "The work so far was saved, and not judged.",
    "unfinished": "The run was killed before its verdict.",
    "running": "The run is still going.",
}


def meaning(result: Result, outcome: str) -> str:
    return _MEANINGS[outcome].format(verdict=result.verdict)


def outcome(result: Result) -> str:
    """The verdict, or why there is none. A stored run may also be `running` or `unverified`."""
    return result.verdict or ("interrupted" if result.stop else "unfinished")


def terms(started: Started) -> list[Fact]:
    contract, limits = started.contract, started.contract.limits
    bounds = f"{count(limits.turns, 'turn')}, {money(limits.cost_usd)}, {duration(limits.seconds)}"
    scope = {
        "may touch": contract.scope.allowed,
        "must not touch": contract.scope.forbidden,
        "may change the tests": contract.may_change_tests,
        "may change the checks": contract.may_change_checks,
    }
    return [
        Fact("model", [model_name(started.model)] if started.model else []),
        Fact("sandbox", [started.sandbox]),
        Fact("checks", [", ".join(check.name for check in contract.checks) or "none"]),
        Fact("not run", contract.not_run, "warning"),
        Fact("scope", [f"{rule} {some(paths, 10)}" for rule, paths in scope.items() if paths]),
        Fact("limits", [f"{bounds}; {duration(limits.action_seconds)} an action"] if started.model else []),
        Fact("grants", [", ".join(started.grants) or "none"], "warning" if started.grants else ""),
        Fact("unenforced", contract.not_enforced, "warning"),
    ]


def findings(result: Result) -> list[Fact]:
    """What was shown, and how much a green is worth."""
    untested, survivors = result.strength.untested, result.strength.survivors
    lines = [f"{path}: {some(ranges(numbers), 12)}" for path, numbers in (untested or {}).items() if numbers]
    mutants = [f"{each.path}:{each.line}: {unnoticed(each)}" for each in survivors or ()]
    lines += [f"{path}: could not be measured" for path in result.strength.unmeasured]
    coverage = ["The tests run every changed line."] if untested is not None and not lines else []
    noticed = result.strength.mutants - len(mutants)
    mutation = [f"The tests noticed {noticed} of {count(result.strength.mutants, 'mutant')}."]
    return [
        Fact("shown", [*result.shown, *coverage, *(mutation if result.strength.mutants else [])]),
        Fact("untested", lines, "warning"),
        Fact("mutants", mutants, "warning"),
        Fact("rubric", [str(grade) for grade in result.rubric]),
    ]


def unnoticed(mutant: Mutant) -> str:
    return f"the tests would not notice this: `{mutant.before}` → `{mutant.after}`"


def gate_call(gated: Gated) -> str:
    arguments = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in gated.arguments.items())
    return f"{'allowed' if gated.allowed else 'denied'} {gated.name}({', '.join(arguments)})"


def gaps(result: Result) -> list[Fact]:
    return [Fact("unenforced", result.not_enforced, "warning")]


def effort(result: Result) -> list[Fact]:
    if not result.model:
        return []
    spent = f"{count(result.turns, 'turn')}, {money(result.cost_usd)}, {duration(result.seconds)}"
    cut_short = result.stop not in ("submitted", None)
    return [
        Fact("model", [f"{model_name(result.model)}; {spent}"]),
        Fact("stopped", [str(result.stop)] if cut_short else [], "warning"),
        *recovery(result),
    ]


def recovery(result: Result) -> list[Fact]:
    errors = [
        f"turn {each.turn}: {one_line(each.error, 110) or 'failed'} → "
        + (
            f"turn {each.changed_in} changed {some(each.changed, 3)}"
            if each.changed
            else "no change followed"
        )
        for each in result.recoveries
    ]
    return [
        Fact("attempts", [attempts(result)] if result.attempts else []),
        Fact("assertions", result.broken_assertions, "bad"),
        Fact("errors", errors),
    ]


def attempts(result: Result) -> str:
    verdicts = [attempt.verdict for attempt in result.attempts]
    path = " → ".join(verdicts if len(verdicts) <= 8 else [*verdicts[:3], "…", *verdicts[-3:]])
    if result.clean:
        return "pass at the first attempt, with no stumble"
    if result.first_attempt != verdicts[0]:
        path += f"; the first counts as {result.first_attempt}"
    stumbles = {"failed action": result.failed_actions, "red check run": result.red_check_runs}
    before = " and ".join(count(number, noun) for noun, number in stumbles.items() if number)
    return f"{path}; {before} before the first" if before else path


def size(files: Sequence[FileChange]) -> str:
    if not files:
        return "no change"
    added, removed = sum(file.added or 0 for file in files), sum(file.removed or 0 for file in files)
    return f"{count(len(files), 'file')}, +{added:,} -{removed:,}"


def file_sizes(files: Sequence[FileChange]) -> list[str]:
    return [f"{f.path} {'(binary)' if f.added is None else f'+{f.added} -{f.removed}'}" for f in files]


def check_table(result: Result) -> list[tuple[str, ...]]:
    """With its heading."""
    rows = [(check.status, check.name, check.base or "-", check.candidate or "-") for check in result.checks]
    return [("status", "check", "base", "candidate"), *rows] if rows else []
