"""Judging one tree: decides what to observe, has it observed, and hands what was seen to the rules."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from runner.environment.environment import Environment
from runner.evaluator.diff import Diff
from runner.evaluator.edits import frozen_edits, read_edits, required_files
from runner.evaluator.flakes import SLOW_SECONDS, find_flakes, red_by_chance
from runner.evaluator.harness.commands import OwnChecks, own_checks
from runner.evaluator.harness.roles import Roles
from runner.evaluator.harness.scripts import needs_new_harness
from runner.evaluator.harness.trees import Trees, arrange, runs_code
from runner.evaluator.inspection.inspect import Inspection
from runner.evaluator.observation import Case
from runner.evaluator.observer import Observer, Question
from runner.evaluator.rules.checks import compare, red_addition
from runner.evaluator.rules.sides import Edits, Flakes, Side, Sides
from runner.evaluator.rules.verdict import decide
from runner.record.judgement import Judgement, Reason
from runner.task.contract import Author, Check, Contract
from runner.workspace.store import Store
from runner.workspace.tree import Entry, Tree

Questions = dict[str, Question]
"""About one check, by the field of `Sides` that each answers."""


@dataclass(frozen=True)
class Inquiry:
    contract: Contract
    store: Store
    observer: Observer
    base_environment: Environment
    environment: Environment
    diff: Diff

    def judge(
        self, given: Mapping[str, Author], views: Sequence[Mapping[str, Entry]], objections: Sequence[Reason]
    ) -> Iterator[Judgement]:
        """A judgement for each view, which is the hidden files that it lays over both sides."""
        roles, visible = self._arrange(given)
        arranged = [visible.under(self.store, hidden) if hidden else visible for hidden in views]
        plan = self.base_environment.plan
        own = own_checks(plan, visible.base, visible.own) if visible.config else OwnChecks()
        asked = [self._ask(trees, own) for trees in arranged]
        objections = [*objections, *frozen_edits(self.diff, given), *self._on_added(own.added)]
        for hidden, trees, questions in zip(views, arranged, asked, strict=True):
            authors: dict[str, Author] = {**given, **dict.fromkeys(hidden, "hidden")}
            edits = read_edits(self.diff, roles, trees, authors)
            inspection = Inspection(
                self.diff, roles, trees.base, {*roles.tested, *authors}, self.contract.goal
            )
            reasons = [*objections, *inspection.reasons(exempt=trees.permitted)]
            observed = [self._sides(about_one, edits, trees, own) for about_one in questions]
            yield decide(self.contract, observed, edits, reasons, required_files(trees.base, authors))

    def _arrange(self, given: Mapping[str, Author]) -> tuple[Roles, Trees]:
        """The baseline may show tests that no name gave away. That is rare, so the checks start first."""
        checks, diff = self.contract.checks, self.diff
        guess = Roles(checks, diff.base, diff.candidate, ())
        trees = arrange(self.contract, self.store, diff, guess, given)
        if not trees.config:  # Otherwise the commands may differ too.
            self._ask(trees, OwnChecks())
        tested = {case.path for _, case in self._base_tests() if case.path}
        roles = Roles(checks, diff.base, diff.candidate, tested)
        if any(roles(it) != guess(it) or roles.holds_examples(it) for it in diff.paths):
            trees = arrange(self.contract, self.store, diff, roles, given)
        return roles, trees

    def _base_tests(self) -> Iterator[tuple[str, Case]]:
        questions = [self._on_base(self.diff.base, it) for it in self.contract.checks if runs_code(it)]
        for suite in self.observer.see(questions):
            yield from (suite.tests or {}).items()

    def _on_added(self, checks: Sequence[Check]) -> Iterator[Reason]:
        seen = self.observer.see([Question(self.environment, self.diff.candidate, it) for it in checks])
        for check, observation in zip(checks, seen, strict=True):
            inherited = {test for test, case in self._base_tests() if case.outcome == "failed"}
            yield from red_addition(check, observation, inherited)

    def _ask(self, trees: Trees, own: OwnChecks) -> list[Questions]:
        asked = [self._questions(it, own.version_of(it), trees) for it in self.contract.checks]
        self.observer.ask([question for questions in asked for question in questions.values()])
        return asked

    def _questions(self, check: Check, own_check: Check, trees: Trees) -> Questions:
        # Hidden tests are there to be run. They are not the candidate's to keep free of findings.
        trees = trees if runs_code(check) else trees.visible or trees
        questions = {
            "base": self._on_base(trees.base, check),
            "judged": Question(
                self.environment,
                trees.under_tests if runs_code(check) else trees.under_config,
                own_check if check.origin in trees.permitted else check,
            ),
        }
        if (own := Question(self.environment, trees.own, own_check)).key != questions["judged"].key:
            questions["own"] = own
        if runs_code(check) and trees.unfixed.id != trees.base.id:
            questions["unfixed"] = Question(self.environment, trees.unfixed, own_check)
        if trees.visible:
            questions["visible"] = self._on_base(trees.visible.base, check)
        return questions

    def _sides(self, questions: Questions, edits: Edits, trees: Trees, own: OwnChecks) -> Sides:
        seen = dict(zip(questions, self.observer.see(list(questions.values())), strict=True))
        check = questions["base"].check
        by_chance = red_by_chance(self.observer, questions["base"])
        sides = Sides(
            check,
            seen["base"],
            seen["judged"],
            seen.get("own"),
            seen.get("unfixed"),
            seen.get("visible"),
            Flakes(on_base=by_chance),
            names_new_tests=needs_new_harness(check, trees.base, trees.tests | trees.config),
            dropped=own.lack(check) and check.origin not in trees.permitted,
        )
        if not runs_code(check) or not (suspects := compare(sides, edits).suspects):
            return sides
        all_flaky = Flakes(by_chance.union(suspects), frozenset(suspects))
        if sides.judged.seconds > SLOW_SECONDS and compare(replace(sides, flakes=all_flaky), edits).failed:
            return sides  # Slow reruns could not change the verdict.
        as_it_is = questions.get("own", questions["judged"])
        candidates: dict[Side, Question] = {
            "judged": as_it_is if sides.names_new_tests else questions["judged"],
            "own": as_it_is,
        }
        flakes = find_flakes(self.observer, questions.get("visible", questions["base"]), candidates, suspects)
        return replace(sides, flakes=replace(flakes, on_base=flakes.on_base | by_chance))

    def _on_base(self, tree: Tree, check: Check) -> Question:
        return Question(self.base_environment, tree, check, lasting=True)
