"""pytest and unittest, read from the stream that the probe writes."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import Literal

from pydantic import TypeAdapter

from runner.evaluator.observation import Case, Outcome, Patch
from runner.evaluator.tools.python.launch import FOLDER, probe_folder, probed
from runner.evaluator.tools.tool import Job, Launch, Reading, add_case, case_in
from sandboxes.protocol import Output

Record = (
    tuple[Literal["start"], str]
    | tuple[Literal["result"], str, Outcome | None, int | None, str]
    | tuple[Literal["collected"], list[str]]
    | tuple[Literal["doubt"], str]
    | tuple[Literal["patched"], list[tuple[str, str]]]
    | tuple[Literal["worker", "end"]]
)


@dataclass
class _Run:
    """What one test process has said so far."""

    seal: str
    collected: list[str] = field(default_factory=list)
    running: str | None = None
    finished: bool = False


def launch(job: Job) -> Launch:
    return probed(job)


def read(job: Job, output: Output) -> Reading | None:
    stream = job.read(f"{FOLDER}/results")
    return read_stream(stream, probe_folder(job)) if stream else None


def read_stream(stream: bytes, key: str) -> Reading:
    tests: dict[str, Case] = {}
    runs: dict[bytes, _Run] = {}
    patched: set[Patch] = set()
    distrust = None
    adapter: TypeAdapter[Record] = TypeAdapter(Record)
    for line in stream.split(b"\n")[:-1]:
        try:
            name, seal, payload = line.split(b" ", 2)
            run = runs.get(name) or runs.setdefault(name, _Run(key + name.decode()))
            run.seal = sha256(run.seal.encode() + payload).hexdigest()[:16]
            if seal.decode() != run.seal:
                raise ValueError(line)
            record = adapter.validate_json(payload)
        except ValueError:
            return Reading(tests, distrust="something other than the test run wrote to its report")
        match record:
            case ("start", test):
                run.running = test
            case ("result", test, outcome, number, detail):
                run.running = None if test == run.running else run.running
                if outcome:
                    add_case(tests, test, _case(test, outcome, number, detail))
            case ("collected", list(collected)):
                run.collected = collected
            case ("doubt", str(why)):
                distrust = distrust or why
            case ("patched", list(patches)):
                patched.update(Patch(target=target, path=path) for target, path in patches)
            case _:  # xdist replaces a worker that dies, so a worker need not reach its end.
                run.finished = True
    for run in runs.values():
        if run.running:
            add_case(tests, run.running, _case(run.running, "failed", None, "It hung or crashed."))
    for test in (test for run in runs.values() for test in run.collected if test not in tests):
        tests[test] = _case(test, "skipped", None, "It was collected and never ran.")
    if not runs or not all(run.finished for run in runs.values()):
        distrust = distrust or "the test run ended before it was finished"
    return Reading(tests, distrust=distrust, patched=frozenset(patched))


def _case(test: str, outcome: Outcome, line: int | None, detail: str) -> Case:
    return case_in(test.partition("::")[0], outcome, detail, line)
