"""Where a derived test file goes, and what the model that writes it is shown of the base."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

from runner.errors import InputError
from runner.task.sections import slug
from runner.task.task import Task
from runner.workspace.tree import Tree

_SHOWN = 40_000


@dataclass(frozen=True)
class Dialect:
    names: str
    """How a task speaks of the language, or of a file in it."""
    sources: tuple[str, ...]
    tests: tuple[str, ...]
    file: str
    library: tuple[str, ...]
    advice: str


_DIALECTS = (
    Dialect(
        r"\b(python|pytest)\b|\.py\b",
        ("*.py",),
        ("test_*.py", "*_test.py"),
        "test_derived_{snake}.py",
        ("python:hypothesis",),
        "Write pytest functions, and properties with Hypothesis: `derandomize=True, deadline=None`.",
    ),
    Dialect(
        r"\b(typescript|javascript|vitest)\b|\.[cm]?[jt]sx?\b",
        ("*.ts", "*.tsx", "*.js", "*.jsx", "*.mjs", "*.cjs"),
        ("*.test.*", "*.spec.*", "test/*.js"),
        "derived-{kebab}{suffix}",
        ("javascript:fast-check",),
        "Use the repo's test runner, or else Vitest, and for properties fast-check's `fc.property` with "
        "`seed: 1`.",
    ),
    Dialect(
        r"\bphp(unit)?\b",
        ("*.php",),
        ("*Test.php",),
        "Derived{camel}Test.php",
        (),
        "Write a PHPUnit class. For a property, call `mt_srand(1)`, loop, and show the failing inputs.",
    ),
)


@dataclass(frozen=True)
class Place:
    path: str
    packages: tuple[str, ...]
    prompt: str


def place(task: Task, tree: Tree) -> Place:
    dialect = _dialect(task, tree)
    sources = tree.matching(*dialect.sources)
    if not sources and tree.matching("*.go", "*.rs"):
        raise InputError(
            "Tests can be derived for Python, JavaScript, TypeScript and PHP. Give tests instead."
        )
    tests = sorted(set(sources) & set(tree.matching(*dialect.tests)))
    folders = Counter(PurePosixPath(path).parent for path in tests)
    folder = folders.most_common(1)[0][0] if folders else PurePosixPath("tests")
    siblings = [path for path in tests if PurePosixPath(path).parent == folder]
    words = slug(task.title, 30).split("-")
    typed = tree.matching("*.ts") or (not sources and re.search(r"(?i)typescript|\.tsx?\b", task.text))
    usual = ".test.ts" if typed else ".test.js"
    suffix = "".join(PurePosixPath(siblings[0]).suffixes) if siblings else usual
    name = dialect.file.format(
        snake="_".join(words), kebab="-".join(words), camel="".join(map(str.title, words)), suffix=suffix
    )
    path = str(folder / name)
    while path in tree:
        path = re.sub(r"(?i)(derived)(?!.*/)", r"\g<1>2", path, count=1)
    files = [*_mentioned(task, tree, sorted(set(sources) - set(tests))), *siblings[:1]]
    shown = "\n\n".join(
        f"<file path={file!r}>\n{tree.text(file)[: _SHOWN // len(files)]}\n</file>" for file in files
    )
    listing = "\n".join(sources[:200])
    prompt = f"<task>\n{task.text}\n</task>\n\n<files>\n{listing}\n</files>\n\n{shown}\n\n"
    prompt += f"Write {path}. {dialect.advice}"
    return Place(path, dialect.library if task.properties else (), prompt)


def _dialect(task: Task, tree: Tree) -> Dialect:
    """Of the repo's languages, or of all for a new repo, the one that the task is about."""

    def claim(dialect: Dialect) -> tuple[int, int, int]:
        sources = tree.matching(*dialect.sources)
        named = re.findall(dialect.names, task.text, re.IGNORECASE)
        return len(named), max(_definitions(task, tree, sources).values(), default=0), len(sources)

    return max([each for each in _DIALECTS if tree.matching(*each.sources)] or _DIALECTS, key=claim)


def _mentioned(task: Task, tree: Tree, sources: list[str]) -> list[str]:
    scores = _definitions(task, tree, sources)
    return [path for path, score in scores.most_common(4) if score or len(sources) <= 4]


def _definitions(task: Task, tree: Tree, sources: list[str]) -> Counter[str]:
    """How many of the names in the task's code each file defines."""
    names = set(
        re.findall(r"[A-Za-z_]\w{2,}", " ".join([*re.findall(r"`([^`]+)`", task.text), *task.examples]))
    )
    defines = re.compile(r"\b(?:def|class|function|const)\s+(\w+)")
    return Counter(
        {
            path: len(names & {*defines.findall(tree.text(path)), PurePosixPath(path).stem})
            for path in sources[:5000]
        }
    )
