"""The files that the checks' commands run or are configured by: Makefiles, scripts, and what those call."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from posixpath import dirname, join, normpath

from runner.environment.command import Call, calls
from runner.evaluator.harness.manifests import is_manifest
from runner.evaluator.harness.names import TEST_FILES, Names
from runner.evaluator.syntax import import_of, is_code
from runner.task.contract import Check
from runner.workspace.tree import Tree

_TASK_FILES: dict[str, tuple[str, ...]] = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "invoke": ("tasks.py",),
    "rake": ("Rakefile",),
    "composer": ("composer.json",),
    **dict.fromkeys(("npm", "pnpm", "yarn"), ("package.json",)),
}
_SETUP_CONFIGS = Names("vitest.config.* vite.config.* jest.config.* package.json .mocharc*")
_SETUP_FILES = re.compile(r"""(?:setupFiles\w*|globalSetup|"require")\W*?:\s*(\[[^\]]*|\S+)""")
_INTERPRETER = re.compile(r"(ba|da|z)?sh|source|\.|python[\d.]*|node|tsx|ts-node|ruby|perl")
_CONFIGURES = re.compile(r"-[cfpr]|--(config\S*|rcfile|project|standard|bootstrap|require|import|ignore-\S+)")
_CHECKING_NAME = re.compile(
    r"(?<![a-z])((run|self|type|doc)?(tests?|checks?)|verify|lint|accept(ance)?|ci|smoke|qa|e2e)(?![a-z])",
    re.I,
)
_CHECKING_TEXT = re.compile(r"\b(assert\w*|pytest|unittest|phpunit|mypy|eslint|FAIL(ED)?|expected)\b")


def named_harness(checks: Sequence[Check], base: Tree) -> frozenset[str]:
    """Some of them may not exist: a `GNUmakefile` that the candidate adds would replace the `Makefile`."""
    found = (path for _, paths in _follow(checks, base) for path in paths)
    return frozenset(path for path in found if not is_manifest(path)).union(_setup_files(base))


def reached_commands(checks: Sequence[Check], base: Tree) -> list[list[Call]]:
    """The calls in each check's command, and in each line of the scripts that it runs."""
    return [called for called, _ in _follow(checks, base)]


def needs_new_harness(check: Check, base: Tree, changed: Collection[str]) -> bool:
    """Whether its command needs a test file, a Makefile or a manifest that is new among `changed`."""

    def is_in(named: Sequence[str], paths: Collection[str]) -> bool:
        return any(f"{path}/".startswith(f"{it}/") for path in paths for it in named)

    for call in calls(check.command, check.folder) if changed else ():
        program = call.words[0]
        choices = [(word,) for word in (_program(call), *call.words[1:]) if "/" in word or "." in word]
        for names in (*choices, _TASK_FILES.get(program, ())):
            named = [_resolved(call, name) for name in names]
            if is_in(named, changed) and not is_in(named, base.files.keys()):
                return True
    return False


def _follow(checks: Sequence[Check], base: Tree) -> Iterator[tuple[list[Call], set[str]]]:
    """Each command's calls, with the harness that they name."""
    seen: set[str] = set()
    waiting = [(check.command, check.folder, str(check.kind)) for check in checks]
    while waiting:
        command, folder, kind = waiting.pop()
        called = calls(command, folder)
        named = {path: call.folder for call in called for path in _harness_of(call, base, kind)}
        for path in named.keys() - seen:
            waiting += [(inner, named[path], "script") for inner in _commands(path, base)]
        seen.update(named)
        yield called, set(named)


def _harness_of(call: Call, base: Tree, kind: str) -> Iterator[str]:
    """`kind` is the check's, or `script` for a command inside a script."""
    name, *arguments = (part for word in call.words for part in word.split("=", 1))
    options = dict(pairwise(arguments))
    for file in _TASK_FILES.get(name, ()):
        yield _resolved(call, join(options.get("-C", ""), file))
    if name in ("include", "-include"):
        yield from (_resolved(call, word) for word in arguments)
    if name not in ("grep", "test", "[", "cp", "php"):
        named = (_resolved(call, value) for option, value in options.items() if _CONFIGURES.fullmatch(option))
        yield from (path for path in named if path in base and not path.endswith((".py", ".php", ".c")))

    script = _program(call)
    if _INTERPRETER.fullmatch(name) and arguments and arguments[0] not in ("-c", "-e", "--check", "-n"):
        script, *arguments = [word for word in arguments if not word.startswith("-")] or [""]
    elif call.launcher.endswith("-m "):
        script = script.replace(".", "/") + ".py"
    if (path := _resolved(call, script)) in base and _is_checking(path, base, bool(arguments), kind):
        yield path


def _is_checking(path: str, base: Tree, has_arguments: bool, kind: str) -> bool:
    """A criterion or a Make target may as well run the product, as in `python cli.py add 1 2`."""
    is_shell = not is_code(path)
    if _CHECKING_NAME.search(path):
        return True
    if not is_shell and _is_tested(path, base):
        return False
    if kind not in ("acceptance", "script"):
        return is_shell or not has_arguments
    runs_alone = kind == "acceptance" and not has_arguments
    return (runs_alone or (is_shell and kind == "script")) and bool(_CHECKING_TEXT.search(base.text(path)))


def _is_tested(path: str, base: Tree) -> bool:
    imports = import_of(path)
    return any(
        imports.search(base.text(it)) for it in filter(TEST_FILES.match_file, base.files) if it != path
    )


def _commands(path: str, base: Tree) -> list[str]:
    """The shell commands in a script, a Makefile or a manifest."""
    content = base.text(path)
    if is_manifest(path):
        with suppress(ValueError, AttributeError):
            scripts = json.loads(content).get("scripts", {}).values()
            return [
                str(it).lstrip("@") for one in scripts for it in (one if isinstance(one, list) else [one])
            ]
    if is_code(path) or path.endswith((".json", ".toml")):
        return []
    beside = re.sub(r"\$\(dirname [^)]*\)", dirname(path) or ".", content)
    known = beside.replace("$(MAKE)", "make").replace("$(PYTHON)", "python")
    return [row.strip().lstrip("@+") for row in known.splitlines()]


def _setup_files(base: Tree) -> Iterator[str]:
    """What a JavaScript test runner is configured to load before the tests."""
    for config in filter(_SETUP_CONFIGS.match_file, base.files):
        for listed in _SETUP_FILES.findall(base.text(config)):
            names = re.findall(r"[\w./-]*(?:setup|test|mock)[\w./-]*\.[cm]?[jt]sx?", listed, re.IGNORECASE)
            yield from (normpath(join(dirname(config), name.lstrip("/"))) for name in names)


def _program(call: Call) -> str:
    return call.text.split()[0].strip("\"'")


def _resolved(call: Call, word: str) -> str:
    return normpath(join(call.folder, word.partition("::")[0])).removeprefix("/workspace/")
