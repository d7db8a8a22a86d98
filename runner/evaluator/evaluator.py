"""The evaluator of one run: it holds the baseline, and judges trees against it."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from types import MappingProxyType
from typing import Self

from runner.environment.environment import Environment
from runner.errors import InputError, RunError
from runner.evaluator.diff import Diff
from runner.evaluator.flakes import red_by_chance, rerun_red_tests
from runner.evaluator.harness.trees import runs_code
from runner.evaluator.inquiry import Inquiry
from runner.evaluator.observation import Observation
from runner.evaluator.observer import Observer, Question
from runner.evaluator.rules.verdict import conclude
from runner.evaluator.scope import leaks, masked, trespasses
from runner.record.judgement import Judgement, Reason
from runner.task.contract import Author, Check, Contract
from runner.workspace.store import Store
from runner.workspace.tree import Entry, Tree
from sandboxes.protocol import SandboxError

MAX_CHANGED_FILES = 20_000


class Evaluator:
    """Entering starts the baseline in the background. Leaving ends whatever still runs."""

    def __init__(
        self,
        contract: Contract,
        store: Store,
        environment: Environment,
        *,
        candidate_setup: bool = False,
        secrets: Mapping[str, str] = MappingProxyType({}),
    ) -> None:
        self._contract, self._store, self._environment = contract, store, environment
        self._candidate_setup, self._secrets = candidate_setup, secrets
        self._observer = Observer(store, contract.base)
        self._start = store.tree(contract.start)
        self._added: list[str] = []
        self._given: dict[str, Author] = {}
        self._hidden: dict[str, Entry] = {}
        for overlay in contract.overlays:
            files = store.tree(overlay.tree).files
            if overlay.author == "hidden":
                self._hidden.update(files)
            else:
                self._given |= dict.fromkeys(files, overlay.author)

    def __enter__(self) -> Self:
        self._start_baseline()
        return self

    def __exit__(self, *_: object) -> None:
        self._observer.close()

    def baseline(self) -> Mapping[str, Observation]:
        """By check name."""
        questions = self._on_base(self._contract.checks)
        for question in questions:
            red_by_chance(self._observer, question)
        return {
            it.check.name: seen for it, seen in zip(questions, self._observer.see(questions), strict=True)
        }

    def already_passing(self) -> tuple[str, ...]:
        """The given and derived tests that are green on the base."""
        if not self._given:
            return ()
        seen = self._observer.see(self._on_base(filter(runs_code, self._contract.checks)))
        cases = {test: case for observation in seen for test, case in (observation.tests or {}).items()}
        return tuple(test for test, it in cases.items() if it.outcome == "passed" and it.path in self._given)

    def use(self, environment: Environment, added: str) -> None:
        """From now on both sides run in this environment, which has one more package."""
        self._environment = environment
        self._added.append(added)
        self._start_baseline()

    def advise(self, tree: Tree) -> Judgement:
        """The visible verdict."""
        return self._judge(tree, [{}])[0]

    def judge(self, tree: Tree) -> tuple[Judgement, Judgement]:
        """The visible verdict, which knows nothing of hidden tests, and the recorded one."""
        judgements = self._judge(tree, [{}, self._hidden] if self._hidden else [{}])
        return judgements[0], judgements[-1]

    def _judge(self, tree: Tree, views: Sequence[Mapping[str, Entry]]) -> list[Judgement]:
        """One judgement for each set of hidden files."""
        diff = Diff(self._start, tree, self._store.changes(self._start.id, tree.id))
        if len(diff.changes) > MAX_CHANGED_FILES:
            text = f"the change touches {len(diff.changes):,} files; the limit is {MAX_CHANGED_FILES:,}"
            return [conclude([Reason(verdict="error", text=text)])]
        objections = [*leaks(self._secrets, diff), *trespasses(self._contract.scope, diff)]
        judgements: list[Judgement] = []
        try:
            environment, notes, on_dependencies = self._environment_for(tree)
            objections += on_dependencies
            inquiry = Inquiry(
                self._contract, self._store, self._observer, self._environment, environment, diff
            )
            for judgement in inquiry.judge(self._given, views, objections):
                judgements.append(judgement.model_copy(update={"shown": (*judgement.shown, *notes)}))
        except (SandboxError, RunError, InputError, OSError) as error:
            text, _, detail = str(error).partition("\n")
            failure = conclude([*objections, Reason(verdict="error", text=text, detail=detail)])
            judgements += [failure] * (len(views) - len(judgements))
        return [masked(self._secrets, judgement) for judgement in judgements]

    def _environment_for(self, tree: Tree) -> tuple[Environment, list[str], list[Reason]]:
        notes = [f"Added to the environment, as the user allowed: {package}." for package in self._added]
        changed = self._environment.changed_dependencies(tree) if tree.id != self._start.id else ()
        if changed and self._candidate_setup:
            notes.append(f"Set up from the change, as the user allowed: {', '.join(changed)}.")
            return self._environment.of(tree), notes, []
        if self._added and not changed:
            text = f"judged with {', '.join(self._added)} installed, which the change does not declare"
            return self._environment, notes, [Reason(verdict="review", text=text)]
        text = "changes the dependencies; the base's were used, since `candidate-setup` is not granted"
        return self._environment, notes, [Reason(verdict="review", text=text, path=path) for path in changed]

    def _start_baseline(self) -> None:
        checks = self._contract.checks
        with_hidden = self._store.compose(self._start, self._hidden)
        for questions in (self._on_base(checks), self._on_base(filter(runs_code, checks), with_hidden)):
            for question, answer in zip(questions, self._observer.ask(questions), strict=True):
                answer.add_done_callback(partial(self._confirm_red_tests, question))
        self._observer.start_ahead(self._environment, self._start, checks)

    def _confirm_red_tests(self, question: Question, answer: "Future[Observation]") -> None:
        if not answer.exception():
            self._observer.ask(rerun_red_tests(question, answer.result()))

    def _on_base(self, checks: Iterable[Check], tree: Tree | None = None) -> list[Question]:
        return [Question(self._environment, tree or self._start, check, lasting=True) for check in checks]
