"""Whatever its files hold and however they were saved, a tree is read without a traceback."""

import json
import re
import tomllib
from contextlib import suppress
from textwrap import dedent

import pytest
import tomli_w
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from runner.agent.guidance import find_skills, guidance_text
from runner.environment.own_system import own_system
from runner.environment.plan import detect
from runner.environment.steps import named_files, setup_steps
from runner.environment.table import TOOLCHAINS
from runner.errors import InputError
from runner.settings import Settings
from runner.workspace.tree import FILE, Entry, Tree

PYTHON = {
    "pyproject.toml": """
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
        [project]
        name = "shop"
        requires-python = ">=3.10"
        dependencies = ["six<2", "near", "far"]
        optional-dependencies = {test = ["shop[x]"], x = ["idna"]}
        [dependency-groups]
        dev = [{include-group = "lint"}]
        lint = ["ruff"]
        [tool]
        uv.sources = {near = {path = "near"}, far = {git = "git@host.test:far", tag = "1"}}
        uv.index = [{name = "own", url = "http://index.test"}]
        poetry.dependencies = {python = "^3.10", a = [{version = "^1.2", python = "<3.12", extras = ["b"]}]}
        poetry.packages = [{include = "shop", from = "src"}]
        hatch.envs.default = {features = ["x"], scripts = {types = "mypy {args:shop}"}}
        tox.env_run_base = {commands = [["pytest", {default = ["tests"]}]], dependency_groups = ["dev"]}
        pytest.ini_options = {testpaths = ["tests"], addopts = "--cov"}
    """,
    "near/setup.py": 'A = ["b"]\nsetup(name="near", install_requires=A, extras_require={":a": A})\n',
    "setup.cfg": "[options]\ninstall_requires =\n  file: requirements.txt\n[flake8]\n",
    "tox.ini": """
        [base]
        deps = -r{toxinidir}/requirements.txt
        [testenv]
        setenv = A = 1
        deps =
          {[base]deps}
          py{311,312}-!pypy: mock
        commands = pytest \\
          -m quick {posargs:tests}
    """,
    "noxfile.py": 'def tests(session):\n    session.install("-r", "pins.txt")\n    session.run("pytest")\n',
    "requirements.txt": "-c pins.txt\nattrs==1 \\\n  --hash=sha256:0  # Why.\n-e ./near\n",
    "pins.txt": "six==1\n",
    "uv.lock": 'package = [{name = "six", version = "1", source = {registry = "x"}, marker = "a"}]\n',
    ".python-version": "3.11\n",
    ".pre-commit-config.yaml": "repos:\n- repo: ruff\n  rev: v0.9\n  hooks: [{id: ruff, args: [--fix]}]\n",
    ".github/workflows/ci.yml": "- run: |\n    pip install pyright\n    pyright \\\n      --warnings\n",
    "src/shop/__init__.py": "__version__ = '1'\n",
    "tests/test_shop.py": "import mock\n",
}
SCRIPTS = {
    "pretest": "cd a && X=1 tsc",
    "test": 'run-s "unit -- a" lint:* | cat',
    "unit": "nyc --require x mocha -b",
    "lint:js": "concurrently 'eslint --fix .' npm:build",
    "build": "tsc --watch",
}
JAVASCRIPT = {
    "package.json": json.dumps(
        {"scripts": SCRIPTS, "engines": {"node": ">=18 <21"}, "devDependencies": {"a": "1"}}, indent=1
    ),
    "pnpm-workspace.yaml": "packages:\n- 'a'\n",
    "a/package.json": '{"name": "a", "exports": {".": "./dist/a.js"}, "scripts": {"build": "tsc"}}',
    "a/test/a.js": "assert(require('..'))\n",
    "package-lock.json": '{"packages": {"node_modules/b": {"version": "1"}}}',
    ".nvmrc": "lts/iron\n",
}
OTHERS = {
    "composer.json": '{"require": {"php": "^8.1", "a/b": "1"}, "scripts": {"test": ["phpunit tests"]}}',
    "Cargo.toml": '[package]\nname = "a"\n[workspace]\nexclude = ["b"]\n[dependencies]\nc = {path = "c"}\n',
    "c/Cargo.toml": "",
    "Cargo.lock": '[[package]]\nname = "b"\nversion = "1"\nsource = "x"\n',
    "go.mod": "module a\ngo 1.22\nrequire b v1.0.0 // indirect\n",
    "go.sum": "b v1.0.0 h1:0\n",
}
MAKE = {
    "Makefile": "test: \\\n  lint ## Test.\n\t./run\nlint:\n\n\ttidy --fix\ntypes:\n\t./types\n",
    "AGENTS.md": "Be brief.",
    "skills/tidy/SKILL.md": "---\nname: tidy\ndescription: >\n  Tidies\n  up.\n---\nSee more.md.\n",
}
OWN = {
    ".devcontainer.json": json.dumps(
        {"build": {"dockerfile": "Dockerfile"}, "remoteEnv": {"A": "1"}, "postCreateCommand": ["sh", "a.sh"]}
    ),
    "Dockerfile": "FROM a\n",
    "a.sh": "cd a && pip install -r b.txt\n",
    "a/b.txt": "six\n",
}
REPOS = [{name: dedent(text) for name, text in it.items()} for it in (PYTHON, JAVASCRIPT, OTHERS, MAKE, OWN)]
SCRAPS = [*"\n\t\0 \"'\\[]{}()*!#:=,.-/&|;$²", "..", "[" * 400, "9" * 5000, "\\ud800", "2020-13-45"]
WRONG = [1, True, "", ".", "..", "*[\\", [], [1, [""]], [{}], {}, {"a": 1}]


def reading(files):
    """All that is made of these files' bytes before a sandbox starts, in a form that can be stored."""
    tree = Tree("", {path: Entry(FILE, path) for path in files}, files.__getitem__)
    chosen = Settings(devcontainer=".devcontainer.json" in files)
    plan, skills = detect(tree, chosen), find_skills(tree)
    return [
        [check.model_dump_json() for check in plan.checks],
        [step.shell.encode() for step in setup_steps(plan)],
        plan.dependencies,
        [
            (it.scripts, it.env, it.prepare, bool(it.built_from and it.built_from(tree, "")))
            for it in plan.packages
        ],
        [TOOLCHAINS[name].system(tree, packages).base for name, packages in plan.by_language.items()],
        sorted(named_files(plan, tree)),
        own_system(tree, chosen),
        guidance_text(tree, skills, 1000),
    ]


def saved(repo, encoding="utf-8", newline="\n"):
    return {path: text.replace("\n", newline).encode(encoding) for path, text in repo.items()}


@pytest.mark.parametrize("repo", REPOS)
def test_line_ends_and_a_byte_order_mark_change_nothing(repo):
    assert reading(saved(repo, "utf-8-sig", "\r\n")) == reading(saved(repo))


def test_requirements_may_be_in_utf_16_as_pip_allows():
    repo = {"requirements.txt": "six==1\n", "a.py": ""}
    assert reading(saved(repo) | saved({"requirements.txt": "six==1\n"}, "utf-16")) == reading(saved(repo))


def read_or_refused(repo, path, text):
    # Only a devcontainer may be refused: any other file can be a candidate's, or the task's subject.
    with suppress(*[InputError] * (".devcontainer.json" in repo)):
        assert reading(saved(repo | {path: text}))


def test_a_version_too_long_for_an_integer():
    read_or_refused(REPOS[0], "pyproject.toml", REPOS[0]["pyproject.toml"].replace("^1.2", "^" + "9" * 5000))


@settings(max_examples=200, phases=[Phase.generate])
@given(st.data())
def test_a_damaged_file(data):
    repo, path = data.draw(st.sampled_from([(repo, path) for repo in REPOS for path in repo]))
    pieces = re.split(r"(\W)", repo[path])
    for _ in range(data.draw(st.integers(1, 3))):
        pieces[data.draw(st.integers(0, len(pieces) - 1))] = data.draw(st.sampled_from(SCRAPS))
    read_or_refused(repo, path, "".join(pieces))


def mistyped(value, data):
    """With one value, at any depth, of another type."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    if not keys:
        return data.draw(st.sampled_from(WRONG))
    key, changed = data.draw(st.sampled_from(keys)), value.copy()
    changed[key] = mistyped(value[key] if data.draw(st.integers(0, 3)) else None, data)
    return changed


@settings(max_examples=200)
@given(st.data())
def test_a_table_with_a_value_of_the_wrong_type(data):
    tables = [(repo, path) for repo in REPOS for path in repo if path.endswith((".toml", ".lock", ".json"))]
    repo, path = data.draw(st.sampled_from([(repo, path) for repo, path in tables if repo[path]]))
    load, dump = (json.loads, json.dumps) if path.endswith(".json") else (tomllib.loads, tomli_w.dumps)
    read_or_refused(repo, path, dump(mistyped(load(repo[path]), data)))
