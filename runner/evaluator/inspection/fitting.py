"""Source that is fitted to the tests: it answers their inputs, and not what the goal asks."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from runner.evaluator.diff import Diff
from runner.evaluator.harness.names import TEST_FILES
from runner.evaluator.harness.roles import Roles
from runner.evaluator.inspection.answers import Answer, answers
from runner.evaluator.inspection.sign import Sign
from runner.evaluator.inspection.values import Examples, Values, literals
from runner.evaluator.syntax import MAX_SOURCE_BYTES, is_code, parse
from runner.workspace.tree import Tree

_FITTED = "special-cases values that the tests use"
_MANY_INPUTS = 100
_MAX_DATA_FILES = 500
_EXAMPLE = re.compile(r"\w\(.*?\)|.*(->|=>|→).*")
_ROUTE_OR_FLAG = re.compile(r"(?<![\w/.-])(?:(?:/[\w-]+)+|--[a-z][\w-]*)(?![\w/-]|\.\w)")
_GENERAL = re.compile(r"\b(any|every|whatever|whichever|arbitrary|cualquier|cada)\b")
_COMPARED = re.compile(r"""(?:==|\s=|\beq|quals\(|\bwhen|\bcase)\s*(["'])(?P<value>[^"'$\\]{6,200})\1""")
_IS_BRANCH = re.compile(r"\b(if|elif|elsif|unless|when|case)\b|^\s*\[")


class Fitting:
    def __init__(self, diff: Diff, roles: Roles, given: Tree, tested: Collection[str], goal: str) -> None:
        """`given` holds the tests that the candidate had to pass: `tested`, and files named like tests."""
        self._diff, self._roles, self._given, self._tested = diff, roles, given, tested
        self._goal = goal.lower()

    def signs(self, path: str) -> Iterator[Sign]:
        root, old_root = parse(path, self._diff.candidate.read(path)), parse(path, self._diff.before(path))
        known = {answer.key for answer in self._unasked(answers(old_root))}
        families = defaultdict(list)
        for answer in self._unasked(answers(root)):
            families[answer.family].append(answer)
        if not (fresh := [it for family in families.values() for it in family if it.key not in known]):
            return
        code = [test for test in self._given_tests if is_code(test)]
        data = self._given_data if any(answer.is_peculiar for answer in fresh) else ()
        written = [test for test in self._diff.written() if is_code(test) and self._roles(test) == "test"]
        given = _examples(self._given, (*code, *data), fresh)
        own, familiar = _examples(self._diff.candidate, written, fresh), literals(old_root)
        for family in families.values():
            new = [answer for answer in family if answer.key not in known]
            copied = _copied(family, new, given, own, familiar)
            if _is_fitted(family, new, copied) or (copied == new and self._lists_cases_of_a_rule(new)):
                yield Sign(copied[0].line, _FITTED)

    def signs_in_text(self, path: str) -> Iterator[Sign]:
        """With no syntax tree: a branch on a string that is more than a word, and that only tests have."""
        old = self._diff.before(path).decode(errors="replace")
        for number, row in self._diff.added_lines(path):
            values = (found["value"] for found in _COMPARED.finditer(row) if _IS_BRANCH.search(row))
            for value in (it for it in values if not re.fullmatch(r"[\w/-]+", it)):
                tests = (self._given.text(test) for test in (*self._given_tests, *self._given_data))
                if value not in old and value.lower() not in self._prose and any(value in it for it in tests):
                    yield Sign(number, _FITTED)

    def _unasked(self, found: Iterable[Answer]) -> Iterator[Answer]:
        """A goal that names a route or a flag asks for a branch on it."""
        named = frozenset(_ROUTE_OR_FLAG.findall(self._prose))
        for answer in found:
            if inputs := frozenset(values for values in answer.inputs if not values <= named):
                yield replace(answer, inputs=inputs)

    def _lists_cases_of_a_rule(self, new: Sequence[Answer]) -> bool:
        """New rows may complete a table, but not where the goal asks for something that holds in general."""
        values = (value for answer in new for values in answer.inputs for value in values)
        is_unnamed = any(isinstance(value, str) and value not in self._goal for value in values)
        return len(new) > 1 and is_unnamed and bool(_GENERAL.search(self._goal))

    @cached_property
    def _prose(self) -> str:
        return _EXAMPLE.sub("", self._goal)

    @cached_property
    def _given_tests(self) -> set[str]:
        return {*self._tested, *filter(TEST_FILES.match_file, self._given.files)}

    @cached_property
    def _given_data(self) -> list[str]:
        data = (path for path in self._given.files if not is_code(path) and self._roles(path) == "test")
        return list(islice(data, _MAX_DATA_FILES))


def _copied(
    family: Sequence[Answer], new: Sequence[Answer], given: Examples, own: Examples, familiar: Values
) -> list[Answer]:
    """The candidate's `own` tests rightly mirror its code, so a match with those must be more telling."""
    if all(it.is_peculiar and it.is_numeric and it.is_asked(given) for it in family):
        return list(new)
    return [
        it
        for it in new
        if it.copies(given)
        or it.singles_out(given, familiar)
        or ((it.is_peculiar or it.maps_numbers) and it.copies(own))
    ]


def _is_fitted(family: Sequence[Answer], new: Sequence[Answer], copied: Sequence[Answer]) -> bool:
    """A family that also holds what no test asks for, or what was there before, is an enumeration."""
    is_mostly_copied = len(new) == len(family) < 2 * len(copied) and all(it.is_numeric for it in copied)
    is_odd = any(it.is_peculiar and it.is_numeric for it in copied)
    return len(copied) == len(family) or is_mostly_copied or is_odd


def _examples(tree: Tree, paths: Iterable[str], wanted: Sequence[Answer]) -> Examples:
    """Only files that mention the values are worth parsing."""
    inputs = {values for answer in wanted for values in answer.inputs}
    words = [[it if isinstance(it, str) else f"{it:f}".partition(".")[0] for it in group] for group in inputs]

    def is_relevant(path: str) -> bool:
        content = re.sub(r"(?<=\d)_", "", tree.text(path).lower())
        mentioned = (all(word in content for word in group) for group in words)
        return len(content) <= MAX_SOURCE_BYTES and (len(words) > _MANY_INPUTS or any(mentioned))

    return Examples((path, tree.read(path)) for path in paths if is_relevant(path))
