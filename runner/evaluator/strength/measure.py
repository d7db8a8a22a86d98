"""Takes the measures, in sandboxes of their own, so that they can never alter a verdict."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from runner.environment.environment import Environment
from runner.evaluator.harness.roles import Roles
from runner.evaluator.observer import Observer
from runner.evaluator.strength.mutation import Mutation
from runner.evaluator.strength.reach import Reach, languages, reach
from runner.evaluator.strength.sources import Source, changed_sources
from runner.record.judgement import Strength
from runner.task.contract import Check, Contract
from runner.workspace.checkout import checkout
from runner.workspace.store import Store
from runner.workspace.tree import Entry, Tree


def measure(
    environment: Environment, store: Store, contract: Contract, tree: Tree, *, coverage: bool, mutation: bool
) -> Strength:
    checks = [check for check in contract.checks if check.kind == "tests"]
    wanted = {"python", "javascript"} if coverage else {"python"} if mutation else set()
    if not any(languages(check) & wanted for check in checks):
        return Strength()
    for overlay in contract.overlays:
        if overlay.author != "hidden":
            tree = store.compose(tree, store.tree(overlay.tree).files)
    start = store.tree(contract.start)
    roles = Roles(checks, start, tree, ())
    changed = changed_sources(store, start, tree, lambda path: roles(path) == "source")
    sources = [source for source in changed if source.language in wanted]
    runs = dict(_runs(environment, store, contract.base, tree, sources, checks))
    measured = [source for source in sources if source.marked and _is_measured(source, runs)]
    finished = [run for run in runs.values() if run]
    strength = _coverage(sources, measured, finished) if coverage else Strength()
    mutable = [source for source in measured if source.language == "python"]
    if not (mutation and mutable):
        return strength
    with closing(Observer(store, contract.base)) as observer:
        tried = list(Mutation(environment, store, observer, tree, finished).try_all(mutable))
    survivors = tuple(mutant for mutant, noticed in tried if not noticed)
    return strength.model_copy(update={"survivors": survivors, "mutants": len(tried)})


def _runs(
    environment: Environment,
    store: Store,
    base: str,
    tree: Tree,
    sources: Sequence[Source],
    checks: Sequence[Check],
) -> Iterator[tuple[Check, Reach | None]]:
    needed = {source.language for source in sources if source.marked}
    if not any(languages(check) & needed for check in checks):
        return
    files: dict[str, Entry] = {
        it.path: store.blob(it.marked.source, tree.files[it.path].mode) for it in sources if it.marked
    }
    marked = store.compose(tree, files)
    for check in checks:
        if languages(check) & needed or not languages(check):  # A wrapper may run tests of any language.
            with checkout(store, base, marked, environment.owner) as made:
                yield check, reach(environment, made, marked, check)


def _is_measured(source: Source, runs: dict[Check, Reach | None]) -> bool:
    own = [run for check, run in runs.items() if source.language in languages(check)]
    return bool(own) and all(own)


def _coverage(sources: Sequence[Source], measured: Sequence[Source], runs: Sequence[Reach]) -> Strength:
    reached = {mark for run in runs for mark in run.marks}
    untested = {
        source.path: tuple(
            sorted({n for mark, lines in source.marked.lines.items() if mark not in reached for n in lines})
        )
        for source in measured
        if source.marked
    }
    unmeasured = tuple(source.path for source in sources if source.path not in untested)
    return Strength(untested=untested or None, unmeasured=unmeasured)
