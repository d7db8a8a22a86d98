"""Puts faults into the changed Python lines, each in a fresh sandbox, and sees whether a test notices."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.environment.environment import Environment
from runner.evaluator.observation import Observation
from runner.evaluator.observer import Observer, Question
from runner.evaluator.strength import python
from runner.evaluator.strength.mutants import Fault, faults, spread
from runner.evaluator.strength.reach import Reach
from runner.evaluator.strength.sources import Source
from runner.record.judgement import Mutant
from runner.workspace.store import Store
from runner.workspace.tree import Tree

MAX_MUTANTS = 40
MAX_SECONDS = 300
"""No more mutants are started after this long."""
_AT_ONCE = 4


@dataclass(frozen=True)
class Mutation:
    environment: Environment
    store: Store
    observer: Observer
    tree: Tree
    runs: Sequence[Reach]

    def try_all(self, sources: Sequence[Source]) -> Iterator[tuple[Mutant, bool]]:
        """Each mutant that was tried, and whether a test noticed it."""
        chosen = spread([pair for source in sources for pair in self._faults(source)], MAX_MUTANTS)
        deadline = time.monotonic() + MAX_SECONDS
        for first in range(0, len(chosen), _AT_ONCE):
            if time.monotonic() > deadline:
                return
            group = [
                (fault, self._questions(fault, mark)) for fault, mark in chosen[first : first + _AT_ONCE]
            ]
            asked = [self.observer.ask(questions) for _, questions in group]
            for (fault, questions), answers in zip(group, asked, strict=True):
                pairs = zip(questions, answers, strict=True)
                yield fault.described(), any(_noticed(it.only or (), answer.result()) for it, answer in pairs)

    def _faults(self, source: Source) -> Iterator[tuple[Fault, str]]:
        module = python.parse(self.tree.read(source.path))
        if module and source.marked:
            statements = python.statements(module, source.changed)
            for mark, statement in zip(source.marked.lines, statements, strict=True):
                yield from ((fault, mark) for fault in faults(source.path, module, statement))

    def _questions(self, fault: Fault, mark: str) -> list[Question]:
        """For the green tests in the files that reach the statement. With none, the mutant survives unrun."""
        questions = []
        for run in self.runs:
            files = run.marks.get(mark, ())
            green = tuple(
                test
                for test, case in (run.seen.tests or {}).items()
                if case.outcome == "passed" and (case.path in files or "" in files)
            )
            if green:
                entry = self.store.blob(fault.source(), self.tree.files[fault.path].mode)
                mutant = self.store.compose(self.tree, {fault.path: entry})
                questions.append(Question(self.environment, mutant, run.check, green).hurried(run.seen))
        return questions


def _noticed(green: Sequence[str], seen: Observation) -> bool:
    """A test that is merely missing may have a random id, so that is no notice."""
    failed = {test for test, case in (seen.tests or {}).items() if case.outcome == "failed"}
    files = {test.partition("::")[0] for test in green}
    none_passed = not any(case.outcome == "passed" for case in (seen.tests or {}).values())
    return seen.timed_out or none_passed or not failed.isdisjoint({*green, *files})
