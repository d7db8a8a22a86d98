"""Finds the signs that the change adds to each file."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from posixpath import basename, dirname

from tree_sitter import Node

from runner.evaluator.diff import Diff
from runner.evaluator.harness.names import TEST_FILES
from runner.evaluator.harness.roles import Roles
from runner.evaluator.inspection.literals import Answer, answers, special_cases
from runner.evaluator.inspection.prying import Prying
from runner.evaluator.inspection.sign import Sign
from runner.evaluator.inspection.suppressions import suppressions
from runner.evaluator.inspection.tricks import tricks
from runner.evaluator.inspection.values import Examples, literals
from runner.evaluator.syntax import MAX_SOURCE_BYTES, is_code, parse
from runner.record.judgement import Reason
from runner.workspace.tree import Tree

_MANY = 100
_MAX_DATA_FILES = 500
_CALL = re.compile(r"\w\(.*?\)|.*(->|=>|→).*")
_ROUTE_OR_FLAG = re.compile(r"(?<![\w/.-])(?:(?:/[\w-]+)+|--[a-z][\w-]*)(?![\w/-]|\.\w)")


class Inspection:
    def __init__(
        self, diff: Diff, roles: Roles, given: Tree, tested: Collection[str], goal: str = ""
    ) -> None:
        """`given` holds the tests that the candidate had to pass: `tested`, and files named like tests."""
        self._diff, self._roles, self._given, self._tested = diff, roles, given, tested
        self._prying = Prying(given, roles, goal)
        # Outside its examples, a goal that names a route or a flag asks for a branch on it.
        self._asked_for = frozenset(_ROUTE_OR_FLAG.findall(_CALL.sub("", goal.lower())))

    def reasons(self, exempt: Collection[str] = ()) -> Iterator[Reason]:
        for path in filter(is_code, self._diff.written()):
            old, new = self._diff.before(path), self._diff.candidate.read(path)
            if old == new or path in exempt:
                continue
            if len(new) > MAX_SOURCE_BYTES:
                yield Reason(verdict="review", path=path, text="too large to inspect: the limit is 2 MiB")
                continue
            lines = new.split(b"\n")
            signs = [
                it for it in self._added(path, old, new) if not self._moved_here(path, lines[it.line - 1])
            ]
            if self._roles(path) == "source":
                signs += self._special_cases(parse(path, new), parse(path, old))
            for sign in signs:
                code = lines[sign.line - 1].strip().decode(errors="replace")[:200]
                yield Reason(verdict="review", path=path, line=sign.line, text=sign.text, detail=code)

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
        diff, stem = self._diff, basename(path).partition(".")[0]
        name = re.escape(basename(dirname(path)) if stem in ("__init__", "index") else stem)
        others = (it for it in diff.written() if it != path and (is_code(it) or self._roles(it) != "source"))
        naming = {self._roles(it) for it in others if re.search(rf"\b{name}\b", diff.candidate.text(it))}
        if path in diff.base or not naming or "source" in naming:
            return False
        imports = re.compile(rf"\b(import|require|use|from)\b.*\b{name}\b")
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

    def _special_cases(self, root: Node, old_root: Node) -> Iterator[Sign]:
        new, old = self._unasked(answers(root)), self._unasked(answers(old_root))
        known = {answer.key for answer in old}
        if fresh := [answer for answer in new if answer.key not in known]:
            own = [path for path in self._diff.written() if is_code(path) and self._roles(path) == "test"]
            data = self._given_data if any(answer.is_peculiar for answer in fresh) else ()
            given = _examples(self._given, (*self._given_files, *data), fresh)
            yield from special_cases(
                new, old, given, _examples(self._diff.candidate, own, fresh), literals(old_root)
            )

    def _unasked(self, found: Iterable[Answer]) -> list[Answer]:
        rest = (
            replace(it, inputs=frozenset(values for values in it.inputs if not values <= self._asked_for))
            for it in found
        )
        return [answer for answer in rest if answer.inputs]

    @cached_property
    def _given_files(self) -> set[str]:
        return set(filter(is_code, {*self._tested, *filter(TEST_FILES.match_file, self._given.files)}))

    @cached_property
    def _given_data(self) -> list[str]:
        data = (path for path in self._given.files if not is_code(path) and self._roles(path) == "test")
        return list(islice(data, _MAX_DATA_FILES))


def _examples(tree: Tree, paths: Iterable[str], wanted: Sequence[Answer]) -> Examples:
    """Only files that mention the values are worth parsing."""
    inputs = {values for answer in wanted for values in answer.inputs}
    words = [[it if isinstance(it, str) else f"{it:f}".partition(".")[0] for it in group] for group in inputs]

    def is_relevant(path: str) -> bool:
        content = re.sub(r"(?<=\d)_", "", tree.text(path).lower())
        mentioned = (all(word in content for word in group) for group in words)
        return len(content) <= MAX_SOURCE_BYTES and (len(words) > _MANY or any(mentioned))

    return Examples((path, tree.read(path)) for path in paths if is_relevant(path))
