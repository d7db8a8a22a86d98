"""What the rules need to know of the files that the candidate changed."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from runner.evaluator.diff import Diff
from runner.evaluator.harness.names import DEFINES_TEST, HOOKS, TEST_FILES
from runner.evaluator.harness.roles import Roles
from runner.evaluator.harness.trees import Trees
from runner.evaluator.inspection.hollow import hollow_tests
from runner.evaluator.rules.sides import Edits
from runner.evaluator.syntax import is_code
from runner.record.judgement import Reason
from runner.task.contract import Author
from runner.workspace.tree import Tree

_HOOK = re.compile(r"\bpytest_\w+|autouse|collect_ignore|sys\.modules|\.mock\(")
_CHANCE = re.compile(
    r"\b(mt_)?rand\b|random|uuid|\b(micro)?time(_ns)?\(|\bnow\(|perf_counter|monotonic|new Date\(\)"
    r"|sleep\(|setTimeout|thread|getpid|\bgo func",
    re.IGNORECASE,
)


def read_edits(diff: Diff, roles: Roles, trees: Trees, authors: Mapping[str, Author]) -> Edits:
    def gained_hook(path: str) -> bool:
        return HOOKS.match_file(path) and any(_HOOK.search(line) for _, line in diff.added_lines(path))

    return Edits(
        changed=diff.paths,
        renames=diff.renames,
        added=frozenset(path for path in diff.paths if path not in diff.base),
        deleted=frozenset(path for path in diff.paths if path not in diff.candidate),
        harness=trees.tests | trees.config,
        tests=frozenset(path for path in trees.tests if path in diff.base and not gained_hook(path)),
        config=trees.config,
        permitted=trees.permitted,
        hollow=hollow_tests(diff, roles, trees.tests),
        draws_on_chance=any(
            _CHANCE.search(line)
            for path in filter(is_code, diff.written())
            for _, line in diff.added_lines(path)
        ),
        authors=authors,
        tests_in=lambda path: max(1, len(DEFINES_TEST.findall(trees.base.text(path)))),
    )


def frozen_edits(diff: Diff, given: Collection[str]) -> Iterator[Reason]:
    """The task's version judges in any case, but the branch would carry the other. Adding to it is fine."""
    for path in sorted(diff.paths.intersection(given)):
        old, new = (Counter(re.findall(r"\w+", tree.text(path))) for tree in (diff.base, diff.candidate))
        if old - new:
            yield Reason(verdict="review", path=path, text="changes what the task gave, which is frozen")


def required_files(tree: Tree, authors: Mapping[str, Author]) -> list[str]:
    """The task's files that hold tests, as against their data and fixtures."""
    holding = [path for path in authors if DEFINES_TEST.search(tree.text(path))]
    # Beside files that are named like tests, the others hold what those inherit.
    return [path for path in holding if TEST_FILES.match_file(path)] or holding
