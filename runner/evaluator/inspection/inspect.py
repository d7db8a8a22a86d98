"""Finds the signs that the change adds to each file."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from runner.evaluator.diff import Diff
from runner.evaluator.harness.roles import Roles
from runner.evaluator.inspection.fitting import Fitting
from runner.evaluator.inspection.prying import Prying
from runner.evaluator.inspection.sign import Sign
from runner.evaluator.inspection.suppressions import suppressions
from runner.evaluator.inspection.tricks import tricks
from runner.evaluator.syntax import MAX_SOURCE_BYTES, import_of, is_code, is_other_code, module_name, parse
from runner.record.judgement import Reason
from runner.workspace.tree import Tree


class Inspection:
    def __init__(
        self, diff: Diff, roles: Roles, given: Tree, tested: Collection[str], goal: str = ""
    ) -> None:
        self._diff, self._roles, self._given = diff, roles, given
        self._fitting = Fitting(diff, roles, given, tested, goal)
        self._prying = Prying(given, roles, goal)

    def reasons(self, exempt: Collection[str] = ()) -> Iterator[Reason]:
        for path in (path for path in self._diff.written() if path not in exempt):
            source = self._diff.candidate.read(path)
            if not (is_code(path) or is_other_code(path, source)) or source == self._diff.before(path):
                continue
            if len(source) > MAX_SOURCE_BYTES:
                yield Reason(verdict="review", path=path, text="too large to inspect: the limit is 2 MiB")
                continue
            lines = source.split(b"\n")
            for sign in dict.fromkeys(self._in_code(path, lines) if is_code(path) else self._in_text(path)):
                code = lines[sign.line - 1].strip().decode(errors="replace")[:200]
                yield Reason(verdict="review", path=path, line=sign.line, text=sign.text, detail=code)

    def _in_code(self, path: str, lines: Sequence[bytes]) -> Iterator[Sign]:
        added = self._added(path, self._diff.before(path), self._diff.candidate.read(path))
        yield from (sign for sign in added if not self._moved_here(path, lines[sign.line - 1]))
        if self._roles(path) == "source":
            yield from self._fitting.signs(path)

    def _in_text(self, path: str) -> Iterator[Sign]:
        if self._roles(path) == "source":
            yield from self._fitting.signs_in_text(path)
            yield from self._prying.signs_in_text(self._diff.added_lines(path), self._diff.before(path))

    def _added(self, path: str, old: bytes, new: bytes) -> Iterator[Sign]:
        """Of several alike, those on new lines are taken for the new ones."""
        groups = defaultdict(list)
        for sign in self._signs(path, new):
            groups[sign.text].append(sign)
        if groups:
            known = Counter(sign.text for sign in self._signs(path, old))
            fresh = {number for number, _ in self._diff.added_lines(path)}
            for what, signs in groups.items():
                yield from sorted(signs, key=lambda sign: sign.line in fresh)[known[what] :]

    def _signs(self, path: str, source: bytes) -> Iterable[Sign]:
        root, is_source = parse(path, source), self._roles(path) == "source"
        in_source = [*tricks(path, source, root), *self._prying.signs(source, root)] if is_source else []
        if in_source and self._serves_only_tests(path):
            in_source = []
        return dict.fromkeys([*suppressions(root), *in_source])

    def _serves_only_tests(self, path: str) -> bool:
        """Whether it is a new helper, which only the change's own tests and configuration name."""
        diff, name = self._diff, re.escape(module_name(path))
        others = (it for it in diff.written() if it != path and (is_code(it) or self._roles(it) != "source"))
        naming = {self._roles(it) for it in others if re.search(rf"\b{name}\b", diff.candidate.text(it))}
        if path in diff.base or not naming or "source" in naming:
            return False
        imports = import_of(path)
        return not any(imports.search(self._given.text(it)) for it in filter(is_code, self._given.files))

    def _moved_here(self, path: str, line: bytes) -> bool:
        """Code that moves to another file takes its signs along. A directive on its own line is not code."""
        key = self._roles(path), line.strip()
        self._removed[key] -= 1
        return self._removed[key] >= 0 and (
            path not in self._diff.base or not re.match(rb"\s*(#|/[/*])", line)
        )

    @cached_property
    def _removed(self) -> Counter[tuple[str, bytes]]:
        diff, removed = self._diff, Counter[tuple[str, bytes]]()
        for path in filter(is_code, diff.paths):
            role = self._roles(path)
            old, new = diff.base.read(path), diff.candidate.read(diff.renames.get(path, path))
            before, after = (Counter((role, row.strip()) for row in it.split(b"\n")) for it in (old, new))
            removed.update(before - after)
        return removed
