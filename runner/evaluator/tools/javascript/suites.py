"""Test results from the runs of any JavaScript test runner."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from runner.evaluator.observation import Case
from runner.evaluator.tools.javascript.runs import Event, Run
from runner.evaluator.tools.javascript.tap import is_finished, read_tap
from runner.evaluator.tools.tool import Job, Reading, add_case, case_in, plain

_FOREIGN_FRAME = re.compile(
    r"^ *at .*(?:node_modules/|node:|/javascript/\w|<anonymous>\)?$).*\n?", re.MULTILINE
)
_WORKSPACE = re.compile(r"(?<![\w/])(file://)?/workspace/")
_DEAF = re.compile(r"A planted assertion did not fail: (\S+)")
_AVA_BROKEN_FILE = re.compile(
    r"(?:Uncaught exception|Unhandled rejection) in (\S+)|(\S+) exited (?:with|due) .*|\w*Error: .*"
)
_TAP_VERSION = re.compile(r"^TAP version \d", re.MULTILINE)


def read_suites(runs: Sequence[Run], job: Job) -> Reading | None:
    tests: dict[str, Case] = {}
    unfinished: dict[str, Run] = {}
    for run in runs:
        results = list(_results(run, job))
        for test, case in _cases(results, run, job):
            add_case(tests, test, case)
        unfinished |= {event.file: run for event in run.said("listed") if event.file}
        for event in run.said("listed" if run.said("ended") else "finished"):
            unfinished.pop(event.file or "", None)
    for file, run in unfinished.items():
        path = run.path(job, file)
        add_case(tests, path, case_in(path, "failed", _why_unfinished(run)))
    if not tests and not any(run.status == 0 or run.said("ended") for run in runs):
        return None
    cut_short = set(map(id, unfinished.values()))
    doubts = (doubt for run in runs for doubt in _doubts(run, id(run) in cut_short))
    return Reading(tests, distrust=next(doubts, None))


def _results(run: Run, job: Job) -> Iterator[Event]:
    yield from run.said("test")
    if run.format == "events":
        return
    script = next((event.file for event in run.said("listed") if run.format == "script"), None)
    results = read_tap(run.output) if _prints_tap(run) else []
    explained = {(result.names[0], result.outcome) for result in results if len(result.names) > 1}
    has_files = bool(run.said("listed"))
    for result in results:
        file, names = result.file or script, result.names
        if not file and has_files:
            continue  # Printed before the first test began, so not by the runner.
        if not file and run.path(job, names[0]) in job.tree:
            file, names = names[0], names[1:]
            if not names and (file, result.outcome) in explained:
                continue  # tap sums each file up.
        elif not file and (broken := _AVA_BROKEN_FILE.fullmatch(names[0])):
            file, names = broken[1] or broken[2], ()
        detail = "\n".join(result.detail) or run.output[-2000:]
        yield Event(event="test", file=file, names=names, outcome=result.outcome or "failed", detail=detail)
    if script and run.status and not any(result.outcome == "failed" for result in results):
        yield Event(event="test", file=script, outcome="failed", detail=run.output)
    elif script and run.status == 0 and not _prints_tap(run):
        yield Event(event="test", file=script, outcome="passed")


def _prints_tap(run: Run) -> bool:
    return run.format == "tap" or is_finished(run.output) or bool(_TAP_VERSION.search(run.output))


def _cases(results: Sequence[Event], run: Run, job: Job) -> Iterator[tuple[str, Case]]:
    seen: Counter[str] = Counter()
    for result in results:
        path = run.path(job, result.file) if result.file else None
        test = "::".join(filter(None, (path, " > ".join(result.names)))) or "."
        seen[test] += 1
        if result.names and seen[test] > 1:
            test += f" #{seen[test]}"
        detail = _tidy(result.detail or "") if result.outcome == "failed" else ""
        yield test, case_in(path, result.outcome, detail, result.line)


def _tidy(detail: str) -> str:
    return _WORKSPACE.sub("", _FOREIGN_FRAME.sub("", plain(detail[:50_000]))).strip()


def _why_unfinished(run: Run) -> str:
    if run.status is None or any(event.hung for event in run.said("exit")):
        return "It hung, and was stopped."
    return f"It ended with status {run.status} before its tests did.\n{_tidy(run.output[-4000:])}"


def _doubts(run: Run, unfinished: bool) -> Iterator[str]:
    deaf = [event.detail for event in run.said("deaf")]
    deaf += [found[1] for event in run.said("test") if (found := _DEAF.search(event.detail or ""))]
    if deaf:
        yield f"a planted failing test passed, so something has changed `{deaf[0]}`"
    listed = {event.file for event in run.said("listed")}
    for event in run.said("quit"):
        if event.file in listed:
            yield f"{event.detail} ended a test's process with status 0"
    cut_short = run.format != "events" and _prints_tap(run) and not is_finished(run.output)
    if run.status == 0 and (unfinished or cut_short):
        yield "the test run exited with 0 before it was finished"
