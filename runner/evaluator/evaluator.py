"""Decides which trees to observe, has them observed, and hands what was seen to the rules."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Self

from runner.environment.setup import Environment
from runner.errors import RunError
from runner.evaluator.diff import Diff
from runner.evaluator.edits import read_edits, required_files
from runner.evaluator.flakes import find_flakes, passed_in_any, rerun_red_tests
from runner.evaluator.harness.roles import Roles
from runner.evaluator.harness.scripts import named_paths
from runner.evaluator.harness.trees import Trees, arrange, runs_code
from runner.evaluator.inspection.inspect import inspect
from runner.evaluator.observation import Observation
from runner.evaluator.observer import Observer, Question
from runner.evaluator.rules.checks import compare
from runner.evaluator.rules.sides import Edits, Flakes, Sides
from runner.evaluator.rules.verdict import conclude, decide
from runner.evaluator.scope import leaks, masked, trespasses
from runner.record.judgement import Judgement, Reason
from runner.task.contract import Author, Check, Contract
from runner.workspace.store import Store
from runner.workspace.tree import Tree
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
        self._hidden = {}
        for overlay in contract.overlays:
            files = store.tree(overlay.tree).files
            if overlay.author == "hidden":
                self._hidden.update(files)
            else:
                self._given |= dict.fromkeys(files, overlay.author)
        self._hidden_start = store.compose(self._start, self._hidden)

    def __enter__(self) -> Self:
        self._start_baseline()
        return self

    def __exit__(self, *_: object) -> None:
        self._observer.close()

    def baseline(self) -> Mapping[str, Observation]:
        """By check name."""
        checks = self._contract.checks
        seen = self._seen([self._on_base(self._start, check) for check in checks])
        for check in checks:
            self._red_by_chance(self._on_base(self._start, check))
        return {check.name: observation for check, observation in zip(checks, seen, strict=True)}

    def already_passing(self) -> tuple[str, ...]:
        """The given and derived tests that are green on the base."""
        running = filter(runs_code, self._contract.checks if self._given else ())
        seen = self._seen([self._on_base(self._start, check) for check in running])
        cases = {test: case for observation in seen for test, case in (observation.tests or {}).items()}
        return tuple(test for test, it in cases.items() if it.outcome == "passed" and it.path in self._given)

    def use(self, environment: Environment, added: str) -> None:
        """From now on both sides run in this environment, which has one more package."""
        self._environment = environment
        self._added.append(added)
        self._start_baseline()

    def advise(self, tree: Tree) -> Judgement:
        """The visible verdict."""
        return self._judge(tree, (False,))[0]

    def judge(self, tree: Tree) -> tuple[Judgement, Judgement]:
        """The visible verdict, which knows nothing of hidden tests, and the recorded one."""
        judgements = self._judge(tree, (False, True) if self._hidden else (False,))
        return judgements[0], judgements[-1]

    def _judge(self, tree: Tree, views: Sequence[bool]) -> list[Judgement]:
        diff = Diff(self._start, tree, self._store.changes(self._start.id, tree.id))
        if len(diff.changes) > MAX_CHANGED_FILES:
            text = f"the change touches {len(diff.changes):,} files; the limit is {MAX_CHANGED_FILES:,}"
            return [conclude([Reason(verdict="error", text=text)])]
        objections = [*leaks(self._secrets, diff), *trespasses(self._contract.scope, diff)]
        judgements = []
        for hidden in views:
            try:
                judgements.append(self._view(diff, hidden, objections))
            except (SandboxError, RunError) as error:
                text, _, detail = str(error).partition("\n")
                judgements.append(conclude([*objections, Reason(verdict="error", text=text, detail=detail)]))
        return [masked(self._secrets, judgement) for judgement in judgements]

    def _view(self, diff: Diff, hidden: bool, objections: Sequence[Reason]) -> Judgement:
        environment, notes, on_dependencies = self._environment_for(diff.candidate)
        checks = self._contract.checks
        # The baseline may show tests where no name gave them away. That is rare, so don't wait for it to start.
        roles, trees = self._arranged(diff, (), hidden)
        self._observer.ask(
            [it for check in checks for it in self._questions(check, trees, environment).values()]
        )
        suites = self._seen([self._on_base(self._start, check) for check in checks if runs_code(check)])
        tested = {case.path for suite in suites for case in (suite.tests or {}).values() if case.path}
        roles, trees = self._arranged(diff, tested, hidden)
        asked = [self._questions(check, trees, environment) for check in checks]
        self._observer.ask([question for questions in asked for question in questions.values()])

        authors = self._given | dict.fromkeys(self._hidden if hidden else (), "hidden")
        edits = read_edits(diff, roles, trees, authors)
        objections = [*objections, *on_dependencies, *inspect(diff, roles, trees, tested | set(authors))]
        observed = [self._sides(questions, edits, trees) for questions in asked]
        judgement = decide(self._contract, observed, edits, objections, required_files(trees.base, authors))
        return judgement.model_copy(update={"shown": (*judgement.shown, *notes)})

    def _arranged(self, diff: Diff, tested: Collection[str], hidden: bool) -> tuple[Roles, Trees]:
        roles = Roles(self._contract.checks, diff.base, diff.candidate, tested)
        trees = arrange(self._contract, self._store, diff, roles, self._given)
        return roles, trees.under(self._store, self._hidden) if hidden else trees

    def _questions(self, check: Check, trees: Trees, environment: Environment) -> dict[str, Question]:
        """By the field of `Sides` that each answers."""
        trees = trees if runs_code(check) else trees.visible or trees
        judged = trees.under_tests if runs_code(check) else trees.under_config
        wanted = {"base": trees.base, "judged": judged}
        if trees.own.id != judged.id:
            wanted["own"] = trees.own
        if runs_code(check) and trees.unfixed.id != trees.base.id:
            wanted["unfixed"] = trees.unfixed
        if trees.visible:
            wanted["visible"] = self._start
        return {
            side: self._on_base(tree, check)
            if side in ("base", "visible")
            else Question(environment, tree, check)
            for side, tree in wanted.items()
        }

    def _sides(self, questions: Mapping[str, Question], edits: Edits, trees: Trees) -> Sides:
        seen = dict(zip(questions, self._seen(list(questions.values())), strict=True))
        check = questions["base"].check
        new_tests = trees.tests & edits.added
        sides = Sides(
            check,
            seen["base"],
            seen["judged"],
            seen.get("own"),
            seen.get("unfixed"),
            seen.get("visible"),
            Flakes(on_base=self._red_by_chance(questions["base"])),
            names_new_tests=any(
                f"{path}/".startswith(f"{named}/")
                and not any(old.startswith(named) for old in trees.base.files)
                for named in named_paths(check)
                for path in new_tests
            ),
        )
        if not runs_code(check):
            return sides
        candidates = {"judged": questions["judged"], "own": questions.get("own", questions["judged"])}
        base = questions.get("visible", questions["base"])
        flakes = find_flakes(self._observer, base, candidates, compare(sides, edits).suspects)
        return replace(sides, flakes=replace(flakes, on_base=flakes.on_base | sides.flakes.on_base))

    def _red_by_chance(self, base: Question) -> frozenset[str]:
        reruns = rerun_red_tests(base, self._seen([base])[0])
        return passed_in_any(reruns[0].only or (), self._seen(reruns)) if reruns else frozenset()

    def _environment_for(self, tree: Tree) -> tuple[Environment, list[str], list[Reason]]:
        notes = [f"Added to the environment, as the user allowed: {package}." for package in self._added]
        changed = self._environment.changed_dependencies(tree) if tree.id != self._start.id else ()
        if changed and self._candidate_setup:
            notes.append(f"Set up from the change, as the user allowed: {', '.join(changed)}.")
            return self._environment.of(tree), notes, []
        text = "changes the dependencies, but was judged with the base's (the grant `candidate-setup` installs them)"
        return self._environment, notes, [Reason(verdict="review", text=text, path=path) for path in changed]

    def _start_baseline(self) -> None:
        checks = self._contract.checks
        questions = [self._on_base(self._start, check) for check in checks]
        questions += [self._on_base(self._hidden_start, check) for check in checks if runs_code(check)]
        for question, answer in zip(questions, self._observer.ask(questions), strict=True):
            answer.add_done_callback(
                lambda done, base=question: (
                    done.exception() or self._observer.ask(rerun_red_tests(base, done.result()))
                )
            )
        self._observer.start_ahead(self._environment, self._start, checks)

    def _on_base(self, tree: Tree, check: Check) -> Question:
        return Question(self._environment, tree, check, lasting=True)

    def _seen(self, questions: Sequence[Question]) -> list[Observation]:
        return [answer.result() for answer in self._observer.ask(questions)]
