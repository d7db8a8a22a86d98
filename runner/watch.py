"""Runs that start by the clock, or on a branch's new commits. One at a time, within one budget."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic, sleep

from filelock import FileLock, Timeout

from runner.errors import InputError, RunError
from runner.evaluator.observation import Observation
from runner.home import home
from runner.host import Host
from runner.job import Job, find_repo, scratch_job
from runner.record.result import Result
from runner.request import Request
from runner.workspace.repo import Repo
from sandboxes.protocol import SandboxError, Tell

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = r"(\d{1,4}(?:\.\d+)?) ?([smhd]) ?"


@dataclass(frozen=True)
class Watch:
    request: Request
    every: float
    """Seconds between runs, or between looks at `branch`."""
    branch: str | None
    when_red: bool
    budget: float
    max_runs: int
    tries: int


def interval(text: str) -> float:
    parts = re.findall(_AMOUNT, text.lower()) if re.fullmatch(f"(?:{_AMOUNT})+", text.lower()) else []
    if not (seconds := sum(float(amount) * _SECONDS[unit] for amount, unit in parts)):
        raise InputError(f"{text!r} is not a length of time. Write it as 45s, 30m, 1h30m or 2d.")
    return seconds


def keep_watch(watch: Watch, fire: Callable[[Request], Result], tell: Tell) -> str:
    """Why it ended. `fire` does one run."""
    repo, left, runs = find_repo(watch.request), watch.budget, 0
    tried: Counter[Hashable] = Counter()
    with scratch_job(watch.request.model_copy(update={"base": watch.branch or "HEAD"})) as job:
        Host().load_model(job)  # A missing key is an error now, not at a commit hours from now.
    with _alone(watch, repo):
        for commit in _commits(watch, repo, tell):
            request = watch.request.model_copy(update={"base": commit})
            try:
                with scratch_job(request) as job:
                    allowed = min(job.settings.max_cost, left)
                    failure = _failure(job, tell) if watch.when_red else commit
            except (InputError, RunError, SandboxError) as error:
                tell(f"{commit[:10]} is passed over: {error}")
                continue
            if not failure:
                tried.clear()
            elif tried[failure] >= watch.tries:
                tell(f"{commit[:10]}: this failure has had its {watch.tries} tries. Waiting for another.")
            else:
                result = fire(request.model_copy(update={"flags": request.flags | {"max_cost": allowed}}))
                if result.stop == "interrupted":
                    raise KeyboardInterrupt
                # A red branch stays red until someone takes the fix, so there a pass is a try too.
                tried[failure] += watch.when_red or result.verdict != "pass"
                left -= allowed if result.cost_usd is None else result.cost_usd
                if left < 0.01:
                    return "The budget is spent."
                if (runs := runs + 1) >= watch.max_runs:
                    break
    return "That was the last of its runs."


def _commits(watch: Watch, repo: Repo, tell: Tell) -> Iterator[str]:
    """Each commit to act on, when it is due. Ticks that pass during a run are not made up for."""
    ref = watch.branch or "HEAD"
    seen = repo.commit(ref)
    if _is_a_runs_branch(repo, ref):
        raise InputError(f"{ref} is a run's own branch, which is never watched.")
    if watch.when_red:
        seen = ""  # A branch that is red already has waited long enough.
    while True:
        due = monotonic() + watch.every
        commit = repo.git.maybe("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        if commit and not (watch.branch and commit == seen):
            seen = commit
            trailer = repo.git.line("log", "-1", "--format=%(trailers:key=Runner-Run)", commit).strip()
            if _is_a_runs_branch(repo, ref) or (trailer and watch.branch and not watch.when_red):
                tell(f"{commit[:10]} is a run's own work, so it starts no other.")
            else:
                yield commit
        sleep(max(0, due - monotonic()))


def _is_a_runs_branch(repo: Repo, ref: str) -> bool:
    name = repo.git.maybe("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", ref) or ""
    return bool(re.match(r"refs/(heads|remotes/[^/]+)/runner/", name))


def _failure(job: Job, tell: Tell) -> frozenset[tuple[str, ...]]:
    with job.evaluator(job.environment(tell)) as evaluator:
        red = _what_is_red(evaluator.baseline())
    checks = ", ".join(sorted({name for name, *_ in red}))
    tell(f"{job.contract.base[:10]} is {f'red: {checks}' if red else 'green'}.")
    return red


def _what_is_red(checks: Mapping[str, Observation]) -> frozenset[tuple[str, ...]]:
    """It is the same on two commits that fail in the same way."""
    red: set[tuple[str, ...]] = set()
    for name, seen in checks.items():
        if seen.status or seen.timed_out:
            red.add((name,))
            red |= {(name, test) for test, case in (seen.tests or {}).items() if case.outcome == "failed"}
            red |= {(name, finding.path, finding.rule) for finding in seen.findings or ()}
    return frozenset(red)


@contextmanager
def _alone(watch: Watch, repo: Repo) -> Iterator[None]:
    key = hashlib.sha256(repr((repo.git_dir, watch.branch, watch.request.task.text)).encode()).hexdigest()
    try:
        lock = FileLock(home("watches") / key).acquire(timeout=0)
    except Timeout:
        raise InputError("This task is already being watched on this repo.") from None
    with lock:
        yield
