import json
import tomllib

import pytest

from runner.evaluator.harness.examples import blend_examples
from runner.evaluator.harness.expectations import expectations
from runner.evaluator.harness.manifests import blend_manifest
from runner.evaluator.harness.roles import Roles
from runner.evaluator.harness.scripts import named_harness, needs_new_harness
from runner.task.contract import Check
from tests.evaluator.made import TESTS, tree

BASE = {
    "pkg/core.py": "",
    "pkg/ab_test.py": "def split(): ...",
    "pkg/test_core.py": "def test_a(): ...",
    "pkg/testing/tools.py": "import pytest",
    "pkg/testing/tests/test_tools.py": "",
    "testing/test_a.py": "",
    "testing/data.ini": "",
    "spec/api.yaml": "",
    "docs/usage.rst": ">>> 1",
    "coverage/__init__.py": "",
    "tests/data": "-> ../samples/a.txt",
}
ROLES = {
    "source": "pkg/core.py pkg/ab_test.py pkg/testing/tools.py"
    " spec/api.yaml coverage/new.py pkg/pytest.py Makefile",
    "test": "pkg/test_core.py testing/data.ini docs/usage.rst"
    " conftest.py src/a.test.ts samples/a.txt a/b_test.go",
    "config": "pytest.py src/mypy/__main__.py pkg/core.pyi"
    " pkg/deep/ruff.toml tests/.gitignore sitecustomize.py",
}


@pytest.mark.parametrize(
    ("role", "path"), [(role, it) for role, paths in ROLES.items() for it in paths.split()]
)
def test_roles(role, path):
    candidate = tree(BASE | {"pkg/testing/test_new.py": "def test_a(): ..."})
    assert Roles([TESTS], tree(BASE), candidate, {"docs/usage.rst"})(path) == role


@pytest.mark.parametrize(
    ("command", "files", "data"),
    [
        (
            "true",
            "ex/a/expected ex/a/args ex/b/expected ex/b/run.py ex/notes",
            "ex/a/expected ex/a/args ex/b/expected",
        ),
        ("true", "io/a.in io/a.out io/b.out io/c.in", "io/a.in io/a.out io/b.out"),
        ("true", "data/expected.csv data/rates.csv expected.py", "data/expected.csv"),
        ("python app.py | diff - report.txt", "app.py report.txt", "report.txt"),
        (
            './app <$f >/tmp/o; cmp /tmp/o "${f%.md}.html"',
            "doc/a.md doc/a.html doc/b.html",
            "doc/a.md doc/a.html doc/b.html",
        ),
        ("echo right | diff - answer.txt", "answer.txt", ""),
        ("diff answer.txt copy.txt", "answer.txt copy.txt", ""),
        ("sort names.txt | diff - names.txt", "names.txt", ""),
        ('./app | diff - "$file"', "answer.txt", ""),
    ],
)
def test_expected_output_and_its_inputs_are_test_data(command, files, data):
    base = tree({"check.sh": command} | dict.fromkeys(files.split(), ""))
    assert expectations([Check(name="a", kind="tests", command="sh check.sh")], base) == set(data.split())


SCRIPTS = {
    "Makefile": "include rules.mk\ntest:\n\t@sh ci/all.sh\nserve:\n\tpython app.py\n",
    "rules.mk": "",
    "ci/all.sh": "python tools/verify.py --all",
    "tools/verify.py": "",
    "app.py": "assert ready",
    "cli.py": "",
    "calc.py": "",
    "test_calc.py": "from calc import add",
    "greet.sh": "echo hi",
    "strict.ini": "",
    "package.json": '{"scripts": {"test": "node scripts/run-tests.js", "start": "node server.js"}}',
    "scripts/run-tests.js": "",
    "server.js": "",
}


@pytest.mark.parametrize(
    ("kind", "command", "harness"),
    [
        ("tests", "make test", "Makefile rules.mk ci/all.sh tools/verify.py"),
        ("tests", "npm test", "scripts/run-tests.js"),
        ("tests", "python cli.py", "cli.py"),
        ("tests", "python calc.py", ""),
        ("types", "mypy --config-file=strict.ini cli.py", "strict.ini"),
        ("acceptance", "python cli.py add 1 2 | grep -q 3", ""),
        ("acceptance", "./greet.sh bob | grep -q hi", ""),
        ("acceptance", "cd tools && python verify.py", "tools/verify.py"),
        ("acceptance", "python app.py", "app.py"),
    ],
)
def test_scripts_that_commands_name(kind, command, harness):
    named = named_harness([Check(name="a", kind=kind, command=command)], tree(SCRIPTS))
    assert named & SCRIPTS.keys() == set(harness.split())


@pytest.mark.parametrize(
    ("command", "added", "needed"),
    [
        ("pytest tests/test_new.py::test_a", "tests/test_new.py", True),
        ("composer test", "composer.json", True),
        ("make test", "GNUmakefile", False),
        ("npm test", "test/a.js", False),
        ("python -m pytest", "pytest/__main__.py", False),
    ],
)
def test_criteria_that_only_the_candidate_can_run(command, added, needed):
    check = Check(name="a", kind="acceptance", command=command)
    assert needs_new_harness(check, tree(SCRIPTS), {added}) == needed


def test_a_test_runners_set_up_file_is_harness():
    base = tree({"web/jest.config.js": "export default { setupFiles: ['<rootDir>/src/setup.ts'] }"})
    assert named_harness([], base) == {"web/src/setup.ts"}


def test_a_manifest_keeps_its_product_and_takes_the_other_harness():
    old = b'[project]\nversion = "1"\n[tool.ruff]\nline-length = 80\n'
    bumped, looser = old.replace(b'"1"', b'"2"'), old.replace(b"80", b"200")
    assert blend_manifest("pyproject.toml", bumped, old) == bumped
    assert blend_manifest("pyproject.toml", looser, old) == old
    both = (
        b'tool.pytest.ini_options.addopts = "-k a"\n[project]\nversion = "2"\nentry-points.pytest11.a = "a"'
    )
    assert tomllib.loads(blend_manifest("pyproject.toml", both, old).decode()) == tomllib.loads(
        bumped.decode()
    )
    new = blend_manifest("web/package.json", b'{"type": "module", "scripts": {"test": "true"}}', b"")
    assert json.loads(new) == {"type": "module"}
    config = blend_manifest("setup.cfg", b"[metadata]\nversion = 2\n[flake8]\nignore = E\n", b"")
    assert config.split() == b"[metadata] version = 2".split()


def test_tests_inside_the_source_come_from_the_other_side():
    old = b'def f():\n    """One.\n\n    >>> f()\n    1\n    """\n    return 0\n'
    reworded = old.replace(b"One.", b"Gives one.").replace(b"return 0", b"return 1")
    assert blend_examples("a.py", reworded, old) == reworded
    assert blend_examples("a.py", old.replace(b"    1\n", b"    0\n"), old) == old
    rust = b"fn f() -> u8 { 0 }\n\n#[cfg(test)]\nmod tests { #[test] fn a() { assert_eq!(f(), 1) } }\n"
    edited = rust.replace(b"{ 0 }", b"{ 2 }").replace(b", 1)", b", 2)")
    assert blend_examples("a.rs", edited, rust) == rust.replace(b"{ 0 }", b"{ 2 }")
