"""The trees that a verdict compares, each with the source of one side and the harness of one side."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from pathspec import GitIgnoreSpec

from runner.evaluator.diff import Diff
from runner.evaluator.harness.examples import blend_examples
from runner.evaluator.harness.manifests import blend_manifest, is_manifest
from runner.evaluator.harness.roles import Role, Roles
from runner.task.contract import Check, Contract
from runner.workspace.store import Store
from runner.workspace.tree import Entry, Tree

_READS_CODE = re.compile(
    r"\b(ruff|mypy|pyright|flake8|pylint|black|isort|eslint|tsc|prettier|biome|phpcs|phpstan|psalm|clippy"
    r"|vet|gofmt|fmt|lint|type-?check|types)\b"
)
_RUNS_TESTS = re.compile(r"\b(pytest|unittest|jest|vitest|mocha|phpunit|test)\b(?![/.])")


@dataclass(frozen=True)
class Trees:
    base: Tree
    own: Tree
    """The candidate as it is."""
    under_tests: Tree
    """The candidate's source under the base's tests and configuration."""
    under_config: Tree
    """The candidate's source and tests under the base's configuration."""
    unfixed: Tree
    """The base's source under the candidate's tests and configuration."""
    tests: frozenset[str]
    """The files whose tests, test data or hooks the candidate changed."""
    config: frozenset[str]
    """The files in which it changed configuration or scripts."""
    permitted: frozenset[str]
    """Those of both that the task lets it change."""
    visible: "Trees | None" = None
    """These without the hidden tests, if they have them."""

    def under(self, store: Store, hidden: Mapping[str, Entry]) -> "Trees":
        laid = {tree.id: tree for tree in (self.base, self.own, self.under_tests, self.unfixed)}
        laid = {name: store.compose(tree, hidden) for name, tree in laid.items()}
        return replace(
            self,
            base=laid[self.base.id],
            own=laid[self.own.id],
            under_tests=laid[self.under_tests.id],
            unfixed=laid[self.unfixed.id],
            tests=self.tests.difference(hidden),
            config=self.config.difference(hidden),
            permitted=self.permitted.difference(hidden),
            visible=self,
        )


def runs_code(check: Check) -> bool:
    """To a check that only reads code, tests are code like any other: the candidate answers for its own."""
    if check.kind == "acceptance":
        return bool(_RUNS_TESTS.search(check.command)) or not _READS_CODE.search(check.command)
    return check.kind == "tests"


def arrange(contract: Contract, store: Store, diff: Diff, roles: Roles, frozen: Collection[str]) -> Trees:
    """The task's own tests are `frozen`: no permission covers them."""
    may_change = GitIgnoreSpec.from_lines(contract.may_change_tests + contract.may_change_checks)
    base, own = diff.base, diff.candidate
    restored: dict[Role, dict[str, Entry | None]] = {"test": {}, "config": {}}
    unfixed: dict[str, Entry | None] = {}
    for path in sorted(diff.paths):
        role = "test" if path in frozen else roles(path)
        if role != "source":
            restored[role][path], unfixed[path] = base.files.get(path), own.files.get(path)
            continue
        is_mixed = is_manifest(path) or (path in base and path in own and roles.holds_examples(path))
        if is_mixed and (blended := _blend(store, path, own, base)) != own.files.get(path):
            restored["config" if is_manifest(path) else "test"][path] = blended
            unfixed[path] = _blend(store, path, base, own)

    permitted = frozenset(path for path in unfixed if may_change.match_file(path) and path not in frozen)
    tests, config = (
        {path: entry for path, entry in restored[role].items() if path not in permitted}
        for role in ("test", "config")
    )
    return Trees(
        base=base,
        own=own,
        under_tests=store.compose(own, tests | config),
        under_config=store.compose(own, config),
        unfixed=store.compose(base, unfixed),
        tests=frozenset(restored["test"]),
        config=frozenset(restored["config"]),
        permitted=permitted,
    )


def _blend(store: Store, path: str, product: Tree, harness: Tree) -> Entry | None:
    blend = blend_manifest if is_manifest(path) else blend_examples
    data = blend(path, product.read(path), harness.read(path))
    for tree in (product, harness):
        if data == tree.read(path):
            return tree.files.get(path)
    return store.blob(data, (product.files.get(path) or harness.files[path]).mode)
