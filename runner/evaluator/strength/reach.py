"""Runs the tests on marked source, to learn which tests reach which changed statements."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from runner.environment.command import calls
from runner.environment.environment import Environment
from runner.evaluator.observation import Observation
from runner.evaluator.strength import javascript
from runner.evaluator.strength.marked import LOG
from runner.evaluator.tools.observe import observe
from runner.evaluator.tools.table import tool_for
from runner.evaluator.tools.tool import MAX_REPORT
from runner.task.contract import Check
from runner.workspace.checkout import Checkout
from runner.workspace.tree import Tree

_PRELOAD = "/tmp/runner-lines.cjs"
_RUNTIMES = {"python": "python", **dict.fromkeys(("node", "npm", "pnpm", "yarn"), "javascript")}


@dataclass(frozen=True)
class Reach:
    check: Check
    seen: Observation
    marks: Mapping[str, Collection[str]]
    """For each mark, the files of the tests that reached it. An empty name may be any test's."""


def languages(check: Check) -> set[str]:
    """Those of the known tools and runtimes that the check calls."""
    names = (
        tool_for(call) or _RUNTIMES.get(call.words[0].rstrip("0123456789.")) for call in calls(check.command)
    )
    return {name.partition(".")[0] for name in names if name}


def reach(environment: Environment, files: Checkout, tree: Tree, check: Check) -> Reach | None:
    """None unless tests ran to their end, for otherwise a statement that was not reached means nothing."""
    with environment.start(files) as sandbox:
        prepared = environment.prepare(sandbox)
        if prepared and not prepared.ok:
            return None
        sandbox.write({_PRELOAD: javascript.PRELOAD.encode()})
        command = f'export NODE_OPTIONS="--require {_PRELOAD} $NODE_OPTIONS"\n{check.command}'
        seen = observe(sandbox, check.model_copy(update={"command": command}), tree)
        log = sandbox.read(LOG, limit=MAX_REPORT) or b""
    if seen.timed_out or seen.distrust or seen.unavailable or not (seen.tests or seen.status == 0):
        return None
    marks = defaultdict(set)
    for line in log.decode(errors="replace").splitlines():
        mark, _, test_file = line.partition(" ")
        marks[mark].add(test_file)
    return Reach(check, seen, dict(marks))
