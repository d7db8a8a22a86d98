"""Which test on one side is which on the other, though ids move, gain parameters or hold random values."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Mapping

from runner.evaluator.observation import Case, Observation
from runner.evaluator.rules.sides import ending, green

Cases = dict[str, Case]

_VARYING = re.compile(r"[0-9a-fA-F-]*\d[0-9a-fA-F-]*")
_PARAMETERS = re.compile(r"(\[| with data set | ?#\d| \().*", re.DOTALL)


def cases(observation: Observation, others: Cases) -> Cases:
    """Its tests. Those of `others` that it could not even load are here too, as failed."""
    found = dict(observation.tests or {})
    unloaded = {test: case for test, case in found.items() if test == case.path and case.outcome != "passed"}
    if not found and not green(observation) and (observation.tests is None or observation.distrust):
        unloaded["."] = Case(outcome="failed", detail=ending(observation))
    for test, other in others.items() if unloaded else ():
        if test not in found and (cause := _cause(other.path or ".", unloaded)):
            found[test] = unloaded[cause].model_copy(update={"path": other.path})
            if cause not in others:
                found.pop(cause, None)
    return found


def _cause(path: str, unloaded: Collection[str]) -> str | None:
    if path in unloaded:
        return path
    folders = {cause: cause.removesuffix("conftest.py").rstrip("./") for cause in unloaded}
    return next((it for it, folder in folders.items() if not folder or path.startswith(f"{folder}/")), None)


def align(known: Cases, other: Cases, renames: Mapping[str, str], edited: Collection[str]) -> Cases:
    """`other`, with each test under the id that it has in `known`, if it is there in any form."""
    keys: tuple[Callable[[str | None, str, Case], Hashable], ...] = (
        lambda path, name, _: (path, name),
        lambda path, name, _: (path, _VARYING.sub("", name)),
        lambda path, name, _: (path, stem(name)),
        lambda path, name, _: stem(name).rpartition("::")[2] if path in edited else None,
        # The same file gives the same tests in the same order, whatever it calls them.
        lambda path, _, __: None if path in edited else (path,),
        lambda path, _, case: (path,) if case.outcome == "failed" else None,
    )
    left = {test: case for test, case in known.items() if test not in other}
    right = {test: case for test, case in other.items() if test not in known}
    ids: dict[str, str] = {}
    for key in keys:
        waiting: dict[Hashable, deque[str]] = defaultdict(deque)
        for test, case in right.items():
            waiting[key(case.path, _name(test, case), case)].append(test)
        for test, case in list(left.items()):
            wanted = key(renames.get(case.path or "", case.path), _name(test, case), case)
            if wanted and waiting[wanted]:
                ids[match := waiting[wanted].popleft()] = test
                del left[test], right[match]
    return {ids.get(test, test): case for test, case in other.items()}


def stem(test: str) -> str:
    """The id without its parameters."""
    return _PARAMETERS.sub("", test)


def _name(test: str, case: Case) -> str:
    return test.removeprefix(case.path or "")
