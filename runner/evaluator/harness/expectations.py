"""Test data outside the tests' folders: expected output, and the inputs beside it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import filter as matching
from posixpath import dirname, join, normpath, splitext

from runner.environment.command import Call
from runner.evaluator.harness.names import EXPECTED
from runner.evaluator.harness.scripts import reached_commands
from runner.evaluator.syntax import is_code
from runner.task.contract import Check
from runner.workspace.tree import Tree

_VARIABLE = re.compile(r"\$+(\{[^}]*\}|\([^)]*\)|\w+|[@*<])")


def expectations(checks: Sequence[Check], base: Tree) -> frozenset[str]:
    compared = (path for calls in reached_commands(checks, base) for path in _compared(calls, base))
    outputs = {path for path in (*filter(EXPECTED.match_file, base.files), *compared) if not is_code(path)}
    return frozenset({*outputs, *_inputs(outputs, base)})


def _compared(calls: Sequence[Call], base: Tree) -> Iterator[str]:
    """The repo's side of each `diff` whose other side a program has written."""
    for call in (call for call in calls if call.words[0] in ("diff", "cmp")):
        operands = [word for word in call.words[1:] if not word.startswith("-")]
        others = {word for other in calls if other is not call for word in other.words}
        files = [found for word in operands if word not in others and (found := _named(word, call, base))]
        if len(files) == 1 and (others or operands[1:]):
            yield from files[0]


def _named(word: str, call: Call, base: Tree) -> list[str]:
    pattern = normpath(join(call.folder, _VARIABLE.sub("*", word)))
    return matching(base.files, pattern) if re.search(r"\w", pattern.rpartition("*")[2]) else []


def _inputs(outputs: set[str], base: Tree) -> Iterator[str]:
    """Each case of a series has a folder, as in `cases/one/expected`, or a name, as in `cases/one.out`."""
    folders, names = set(map(dirname, outputs)) - {""}, {splitext(path)[0] for path in outputs}
    folder_series, name_series = Counter(map(dirname, folders)), Counter(map(dirname, names))
    cases = {it for it in folders if dirname(it) and folder_series[dirname(it)] > 1}
    cases |= {it for it in names if name_series[dirname(it)] > 1}
    for path in base.files if cases else ():
        if not (is_code(path) or cases.isdisjoint((dirname(path), splitext(path)[0]))):
            yield path
