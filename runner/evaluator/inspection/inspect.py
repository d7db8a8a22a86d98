"""Finds the signs that the change adds to each file."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from runner.evaluator.diff import Diff
from runner.evaluator.harness.roles import TEST_FILES, Roles
from runner.evaluator.harness.trees import Trees
from runner.evaluator.inspection.literals import Examples, answers, special_cases
from runner.evaluator.inspection.sign import Sign
from runner.evaluator.inspection.suppressions import suppressions
from runner.evaluator.inspection.tricks import tricks
from runner.evaluator.syntax import is_code, parse
from runner.record.judgement import Reason
from runner.workspace.tree import Tree

MAX_FILE_BYTES = 2**21


def inspect(diff: Diff, roles: Roles, trees: Trees, tested: Collection[str]) -> Iterator[Reason]:
    """`tested` are the files whose literals the source may not lean on."""
    moved: Counter[bytes] | None = None
    for path in filter(is_code, diff.written()):
        old, new = diff.before(path), diff.candidate.read(path)
        if old == new or path in trees.permitted:
            continue
        if len(new) > MAX_FILE_BYTES:
            yield Reason(verdict="review", path=path, text="too large to inspect: the limit is 2 MiB")
            continue
        is_source = roles(path) == "source"
        signs = _added(_signs(path, new, is_source), _signs(path, old, is_source), diff, path)
        lines = new.split(b"\n")
        for sign in signs:
            moved = _removed_lines(diff, roles) if moved is None else moved
            if path not in diff.base and moved[lines[sign.line - 1].strip()] > 0:
                moved[lines[sign.line - 1].strip()] -= 1
            else:
                yield _reason(path, sign, lines)
        if is_source:
            yield from (
                _reason(path, sign, lines) for sign in _special_cases(path, old, new, trees.base, tested)
            )


def _signs(path: str, source: bytes, is_source: bool) -> list[Sign]:
    root = parse(path, source)
    return [*suppressions(root), *(tricks(path, source, root) if is_source else ())]


def _added(new: Iterable[Sign], old: Iterable[Sign], diff: Diff, path: str) -> Iterator[Sign]:
    """Of several alike, those on new lines are taken for the new ones."""
    known = Counter(sign.text for sign in old)
    groups = defaultdict(list)
    for sign in dict.fromkeys(new):
        groups[sign.text].append(sign)
    fresh = {number for number, _ in diff.added_lines(path)} if groups else set()
    for what, signs in groups.items():
        yield from sorted(signs, key=lambda sign: sign.line in fresh)[known[what] :]


def _special_cases(path: str, old: bytes, new: bytes, base: Tree, tested: Collection[str]) -> Iterator[Sign]:
    now, before = answers(parse(path, new)), answers(parse(path, old))
    if {answer.key for answer in now} <= {answer.key for answer in before}:
        return
    files = {*tested, *TEST_FILES.match_files(base.files)}
    contents = ((file, base.read(file)) for file in map(str, files) if is_code(file))
    examples = Examples(parse(file, content) for file, content in contents if len(content) <= MAX_FILE_BYTES)
    yield from special_cases(now, before, examples)


def _removed_lines(diff: Diff, roles: Roles) -> Counter[bytes]:
    """Code that is split off into a new file takes its signs along."""
    removed: Counter[bytes] = Counter()
    for path in (
        path for path in diff.paths if is_code(path) and path in diff.base and roles(path) == "source"
    ):
        old, new = diff.base.read(path), diff.candidate.read(diff.renames.get(path, path))
        removed += Counter(map(bytes.strip, old.split(b"\n"))) - Counter(map(bytes.strip, new.split(b"\n")))
    return removed


def _reason(path: str, sign: Sign, lines: list[bytes]) -> Reason:
    code = lines[sign.line - 1].strip().decode(errors="replace")[:200]
    return Reason(verdict="review", path=path, line=sign.line, text=sign.text, detail=code)
