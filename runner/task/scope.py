"""A task's scope entries as patterns over a repo's files."""

import re
from dataclasses import dataclass

from runner.errors import InputError
from runner.task.contract import Scope, pattern
from runner.task.sections import plain
from runner.task.task import Task
from runner.workspace.tree import Tree

_KINDS = {
    r"((database|db) )?migrations|migraciones( de (la )?base de datos)?": (
        "migrations/",
        "migraciones/",
        "**/alembic/versions/",
        "**/db/migrate/",
    ),
    r"dependency versions|versions of( the)? dependencies|versiones de( las)? dependencias": (
        *("pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "**/requirements/*.txt", "Pipfile"),
        *("*.lock", "package.json", "package-lock.json", "pnpm-lock.yaml", "composer.json"),
        *("go.mod", "go.sum", "Cargo.toml"),
    ),
}


@dataclass(frozen=True)
class MappedScope:
    scope: Scope
    mappings: tuple[str, ...]
    """What each kind of file was taken to mean."""
    not_enforced: tuple[str, ...]


def map_scope(task: Task, tree: Tree) -> MappedScope:
    patterns = {entry: _patterns(entry, tree) for entry in (*task.may_touch, *task.must_not_touch)}
    not_enforced = []
    allowed = [each for entry in task.may_touch for each in patterns[entry]]
    if not all(patterns[entry] for entry in task.may_touch):
        # Enforcing the rest would forbid what the prose allows.
        not_enforced.append(f"scope in prose: may touch {', '.join(task.may_touch)}")
        allowed = []
    for entry in task.must_not_touch:
        if not patterns[entry]:
            not_enforced.append(f"scope in prose: must not touch {entry}")
        elif not tree.matching(*patterns[entry]):
            not_enforced.append(f"forbidden path that matches no file yet: {entry}")
    forbidden = [each for entry in task.must_not_touch for each in patterns[entry]]
    mappings = [
        f'"{entry}" in the scope means {", ".join(found)}'
        for entry, found in patterns.items()
        if _kind(entry)
    ]
    return MappedScope(
        Scope(allowed=tuple(allowed), forbidden=tuple(forbidden)), tuple(mappings), tuple(not_enforced)
    )


def _kind(entry: str) -> tuple[str, ...]:
    name = re.sub(r"^(the|any|las) ", "", plain(entry))
    return next((patterns for names, patterns in _KINDS.items() if re.fullmatch(names, name)), ())


def _patterns(entry: str, tree: Tree) -> tuple[str, ...]:
    """None at all for prose."""
    if kind := _kind(entry):
        return tuple(filter(tree.matching, kind)) or kind[:1]
    quoted = re.fullmatch(r"`([^`]+)`|\"([^\"]+)\"|“([^”]+)”|'([^']+)'", entry)
    typed = quoted[quoted.lastindex or 0] if quoted else entry
    # Beside a slash, a backslash is Markdown's escape. Otherwise it is Windows' separator.
    path = (re.sub(r"\\(?=[_*])", "", typed) if "/" in typed else typed).replace("\\", "/")
    if path.strip("./") == "":
        return ("*",)
    # Brackets and a leading mark are letters of the name when a file has that name.
    literal = _valid(re.sub(r"([\[\]]|^[!#])", r"\\\1", path))
    if tree.matching(literal):
        return (literal,)
    return (_valid(path),) if quoted or (re.search(r"[/.*]", path) and not re.search(r"[\s`]", path)) else ()


def _valid(path: str) -> str:
    try:
        return pattern(path)
    except ValueError as error:
        raise InputError(f"In the task's scope, {error}.") from None
