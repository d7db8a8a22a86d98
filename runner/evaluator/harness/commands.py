"""The checks as the candidate would have them, when it changed the files that they were taken from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from runner.environment.plan import Plan, detect
from runner.errors import InputError
from runner.settings import CheckEntry, parse_toml
from runner.task.contract import Check
from runner.workspace.tree import Tree


@dataclass(frozen=True)
class OwnChecks:
    changed: Mapping[str, Check | None] = field(default_factory=dict)
    """By the name that they have on the base. None for one that is gone."""
    added: Sequence[Check] = ()

    def version_of(self, check: Check) -> Check:
        return self.changed.get(check.name) or check

    def lack(self, check: Check) -> bool:
        return self.changed.get(check.name, check) is None


def own_checks(plan: Plan, base: Tree, candidate: Tree) -> OwnChecks:
    before, after = _checks(plan, base), _checks(plan, candidate)
    new = [check for check in after if all(check.name != old.name for old in before)]
    changed = {}
    # With `--config`, the repo's own files are not where the checks came from.
    for check in (check for check in before if check in plan.checks):
        same = (it for it in after if it.name == check.name)
        alike = (it for it in new if (it.kind, it.folder) == (check.kind, check.folder))
        heir = next(same, None) or next(alike, None)
        new = [it for it in new if it != heir]
        own = heir and check.model_copy(update=heir.model_dump(include={"command", "folder", "report"}))
        if own != check:
            changed[check.name] = own
    return OwnChecks(changed, new if tuple(before) == plan.checks else ())


def _checks(plan: Plan, tree: Tree) -> Sequence[Check]:
    try:
        named = parse_toml(tree.text("runner.toml"), "runner.toml").get("checks")
        tables = None if named is None else TypeAdapter(dict[str, CheckEntry]).validate_python(named)
        settings = plan.settings.model_copy(update={"checks": tables, "only": ()})
        return detect(tree, settings, plan.needs.tests).checks
    except (InputError, ValidationError):
        return ()
