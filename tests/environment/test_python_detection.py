"""What is detected in a Python repo. Nothing here starts a sandbox."""

import json
from textwrap import dedent

import pytest

from runner.environment.plan import detect
from runner.environment.steps import named_files, setup_steps
from runner.environment.table import TOOLCHAINS
from runner.environment.toolchains.python.layout import built_from
from runner.environment.toolchains.python.poetry import specifier
from runner.errors import InputError
from runner.settings import Settings
from runner.workspace.tree import FILE, Entry, Tree

BUILT = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
PROJECT = BUILT + '[project]\nname = "shop"\nversion = "1"\n'
CODE = {"shop/__init__.py": "", "tests/test_shop.py": "def test_it(): pass\n"}


def tree_of(files):
    return Tree(str(files), {path: Entry(FILE, dedent(text)) for path, text in files.items()}, str.encode)


def plan_of(files, tests=(), packages=(), commands=(), **settings):
    return detect(tree_of(files), Settings(**settings), tests, packages, commands)


def commands_of(plan):
    return {check.name: check.command for check in plan.checks if check.kind != "build"}


def order_of(plan, number=0):
    scripts = plan.packages[number].scripts
    return next(json.loads(scripts[path]) for path in scripts if path.endswith(".json"))


def installs(plan, number=0):
    order = order_of(plan, number)
    return {*order["required"], *order["optional"]}


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": PROJECT + '[project.optional-dependencies]\ntests = ["six<2"]\ndocs = ["no"]'},
        {"pyproject.toml": PROJECT + '[project.optional-dependencies]\ntest = ["shop[x]"]\nx = ["six<2"]'},
        {"pyproject.toml": PROJECT + '[dependency-groups]\ndev = [{include-group = "x"}]\nx = ["six<2"]'},
        {"pyproject.toml": PROJECT + '[tool.uv]\ndev-dependencies = ["six<2", "sphinx", "pre-commit"]'},
        {"pyproject.toml": PROJECT + '[tool.hatch.envs.default]\ndependencies = ["six<2"]'},
        {"pyproject.toml": PROJECT + '[tool.tox.env_run_base]\ndeps = ["six<2"]'},
        {"pyproject.toml": '[tool.poetry.group.test.dependencies]\nsix = "<2"'},
        {"requirements.txt": "six<2 \\\n  --hash=sha256:00  # why\n", "requirements-docs.txt": "no"},
        {"requirements/test.txt": "-r ../more.txt", "more.txt": "six<2\n-r requirements/test.txt"},
        {"setup.cfg": "[options.extras_require]\ntesting =\n  six<2\n"},
        {"setup.py": 'TEST = ["six<2"]\nsetup(name="shop", extras_require={"test": TEST})'},
        {"tox.ini": "[testenv]\ndeps =\n  py{311,312}: six<2\n  py27,lint: no\n  !py312: no\n"},
        {"tox.ini": "[base]\ndeps = -r{toxinidir}/a.txt\n[testenv]\ndeps = {[base]deps}", "a.txt": "six<2"},
        {"noxfile.py": 'def tests(session):\n    session.install("six<2", "-e", ".")', "setup.cfg": ""},
        {"Pipfile": '[dev-packages]\nsix = "<2"'},
    ],
)
def test_finds_the_tests_dependencies_wherever_they_are(files):
    assert installs(plan_of(CODE | files)) - {"flit_core", "setuptools"} == {"pytest", "six<2"}


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        ("^1.2.3", ">=1.2.3,<2"),
        ("^0.990", ">=0.990,<0.991"),
        ("^0.0.3", ">=0.0.3,<0.0.4"),
        ("~1.2.3", ">=1.2.3,<1.3"),
        ("~=1.2", "~=1.2"),
        ("1.2.*", "==1.2.*"),
        ("*", ""),
        (">= 1, < 3", ">=1,<3"),
        ("~2.7 || ^3.6", ">=3.6,<4"),
    ],
)
def test_poetry_ranges(constraint, expected):
    assert specifier(constraint) == expected


def test_a_lock_pins_all_but_the_project():
    lock = """
        package = [
          {name = "shop", version = "1", source = {editable = "."}},
          {name = "six", version = "1.15.0", source = {registry = "x"}},
          {name = "a", version = "1", resolution-markers = ["python_version < '3.10'"]},
          {name = "a", version = "2", resolution-markers = ["python_version >= '3.10'"]},
        ]"""
    assert order_of(plan_of(CODE | {"pyproject.toml": PROJECT, "uv.lock": lock}))["constraints"] == [
        "six==1.15.0",
        "a==1 ; (python_version < '3.10')",
        "a==2 ; (python_version >= '3.10')",
    ]


def test_undeclared_plugins_and_imports_are_installed_but_no_name_is_guessed():
    files = {
        "pyproject.toml": PROJECT + '[project.optional-dependencies]\nyaml = ["PyYAML"]\ngpu = ["torch"]',
        "pytest.ini": "[pytest]\naddopts = --cov=shop -n auto\nasyncio_mode = auto",
        "tests/test_shop.py": "import yaml, os\nimport mock\nimport unheard_of\n",
    }
    expected = {"flit_core", "pytest", "pytest-cov", "pytest-xdist", "pytest-asyncio", "PyYAML", "mock"}
    assert installs(plan_of(files)) == expected


HOOKS = """
    repos:
    - repo: ruff-pre-commit
      rev: v0.9.6
      hooks: [{id: ruff, args: [--fix, --select, E]}, {id: ruff-format}]
"""


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, {}),
        ({"requirements-dev.txt": "mypy"}, {"mypy": "mypy shop"}),
        ({"requirements-dev.txt": "mypy\npre-commit"}, {}),
        ({"mypy.ini": "[mypy]\nstrict = true"}, {"mypy": "mypy shop"}),
        ({"mypy.ini": "[mypy]\nfiles = tests"}, {"mypy": "mypy"}),
        ({"pyrightconfig.json": "{}"}, {"pyright": "pyright"}),
        ({"pyrightconfig.json": "{}", "mypy.ini": ""}, {"mypy": "mypy shop"}),
        ({"setup.cfg": "[flake8]\nmax-line-length = 99"}, {"flake8": "flake8"}),
        ({".pre-commit-config.yaml": HOOKS}, {"ruff": "ruff check --no-fix --select E ."}),
        (
            {"Makefile": "style:\n\t@ruff format .\n\truff check --fix shop\n"},
            {"ruff": "ruff check --no-fix shop"},
        ),
        ({"Makefile": "types:\n\t$(PYTHON) -m mypy --strict $(SRC)\n"}, {"mypy": "mypy shop"}),
        (
            {"tox.ini": "[testenv:x]\ncommands = mypy {posargs:--strict tests}"},
            {"mypy": "mypy --strict tests"},
        ),
        (
            {".github/workflows/ci.yml": "- run: |\n  flake8 . --exit-zero\n  flake8 --count shop gone/*.py"},
            {"flake8": "flake8 shop"},
        ),
    ],
)
def test_only_the_tools_that_the_repo_uses_run_and_never_to_fix(files, expected):
    plan = plan_of(CODE | {"pyproject.toml": PROJECT} | files)
    assert commands_of(plan) == {"pytest": "python -m pytest", **expected}


def test_a_hooks_pin_yields_to_the_repos_own():
    files = CODE | {"pyproject.toml": PROJECT, ".pre-commit-config.yaml": HOOKS}
    assert "ruff==0.9.6" in installs(plan_of(files))
    assert "ruff==0.9.6" not in installs(plan_of(files | {"requirements-dev.txt": "ruff==0.10"}))


def test_unittest_runs_only_while_it_would_miss_no_given_test():
    files = CODE | {"tox.ini": "[testenv]\ncommands = python -m unittest {posargs}"}
    assert commands_of(plan_of(files, ["tests/test_shop.py"])) == {"unittest": "python -m unittest"}
    assert commands_of(plan_of(files, ["tests/test_new.py"])) == {"pytest": "python -m pytest"}


def test_given_tests_run_even_outside_the_configured_paths_or_in_an_empty_repo():
    files = CODE | {"pytest.ini": "[pytest]\ntestpaths = tests"}
    assert commands_of(plan_of(files, ["test_new.py"])) == {"pytest": "python -m pytest ."}
    assert commands_of(plan_of(files, ["shop/new/test_a.py"])) == {"pytest": "python -m pytest tests shop"}
    assert commands_of(plan_of({}, ["tests/test_new.py"])) == {"pytest": "python -m pytest"}


def test_tools_that_only_a_command_names_are_installed():
    plan = plan_of({"a.py": ""}, commands=["mypy a.py"], checks={"tests": "python -m pytest --timeout=5"})
    assert installs(plan) == {"pytest", "pytest-timeout", "mypy"}


@pytest.mark.parametrize("checks", [None, {"lint": "make lint"}, {"lint": "sh lint.sh"}])
def test_a_tool_behind_a_target_or_a_script_is_installed(checks):
    files = {"Makefile": "lint: style\nstyle:\n\t@pylint a.py\n", "lint.sh": "pylint a.py", "a.py": ""}
    plan = plan_of(files | {"requirements-dev.txt": "pylint==3\nblack"}, checks=checks)
    assert installs(plan) == {"pylint==3", "pylint"}


def test_nothing_to_install_costs_nothing():
    plan = plan_of(CODE, checks={"tests": "python tests/test_shop.py"})
    assert (setup_steps(plan), plan.packages[0].prepare) == ([], ())


def member(name, dependencies):
    manifest = PROJECT.replace("shop", name) + f"dependencies = {dependencies}"
    return {f"libs/{name}/{path}": text for path, text in (CODE | {"pyproject.toml": manifest}).items()}


MONOREPO = member("a", ["six==1.15.0"]) | member("b", ["a"]) | member("c", ["six>=1.16"])


def test_a_monorepo_is_checked_by_package_without_its_examples():
    plan = plan_of(
        MONOREPO | {"examples/demo/pyproject.toml": PROJECT, "libs/a/tests/x/setup.py": "setup(name='x')"}
    )
    assert [check.name for check in plan.checks if check.kind == "tests"] == [
        f"libs/{n}:pytest" for n in "abc"
    ]
    assert order_of(plan, 1)["required"] == ["six==1.15.0", "pytest"]
    assert list(order_of(plan, 1)["backends"]) == ["/workspace/libs/b", "/workspace/libs/a"]
    assert order_of(plan, 0)["venv"] == order_of(plan, 1)["venv"] != order_of(plan, 2)["venv"]


def test_only_leaves_the_rest_out_and_says_so():
    plan = plan_of(MONOREPO, only=["libs/b/"])
    assert [package.folder for package in plan.packages] == ["libs/b"]
    assert plan.not_run == ("libs/a:pytest", "libs/a:build", "libs/c:pytest", "libs/c:build")
    with pytest.raises(InputError, match="libs/a:pytest"):
        plan_of(MONOREPO, only=["libs/z"])


@pytest.mark.parametrize(
    ("requires", "pin", "version"),
    [
        ("", "", "3.12"),
        ("<3.12", "3.12", "3.11"),
        (">=3.13.2", "", "3.13"),
        ("", "3.10.4", "3.10"),
        ("?", "my-env", "3.12"),
    ],
)
def test_the_python_version(requires, pin, version):
    files = {"pyproject.toml": PROJECT + f'requires-python = "{requires}"', ".python-version": pin}
    system = TOOLCHAINS["python"].system(tree_of(files), plan_of(files).packages)
    assert system.base == f"python:{version}-slim-bookworm"


@pytest.mark.parametrize(
    "name", ["--index-url=x", "a @ https://x/a.whl", "./a", "a.whl", "a\nb", "a; rm -rf", ""]
)
def test_an_added_package_must_be_a_name(name):
    with pytest.raises(InputError):
        plan_of(CODE, packages=[name])


@pytest.mark.parametrize(
    "manifest",
    [PROJECT + 'dependencies = ["six"]\n', 'setup(name="shop", version="1", install_requires=f("six"))'],
)
def test_a_version_bump_is_no_change_of_dependencies(manifest):
    def declared(text):
        return plan_of({"setup.py" if text.startswith("setup") else "pyproject.toml": text}).dependencies

    assert declared(manifest) == declared(manifest.replace('"1"', '"2"') + "\n# A remark.")
    assert declared(manifest) != declared(manifest.replace("six", "seven"))


def test_what_an_editable_install_depends_on():
    files = {"pyproject.toml": BUILT + '[project]\nname = "shop"', "shop/__init__.py": "__version__ = '1'\n"}

    def same(edit, start=files):
        return built_from(".", tree_of(start), "base") == built_from(".", tree_of(start | edit), "base")

    assert same({"shop/__init__.py": "__version__ = '1'\nx = 1", "shop/new.py": "", "tests/test_a.py": ""})
    assert not same({"shop/__init__.py": "__version__ = '2'\n"})
    assert not same({"other/__init__.py": ""})
    assert not same({"README.md": "It is in the metadata."})
    assert not same(
        {"tools/run": "2"}, files | {"setup.py": "setup(scripts=['tools/run'])", "tools/run": "1"}
    )
    assert not same({"shop/fast.h": "int x;"}, files | {"shop/fast.c": ""})


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("pip install -rdeps/a.txt", {"deps/a.txt", "deps/b.txt"}),
        ("pip install -e .[tests] && uv sync --group tests", set()),
        ("cd deps && pip install -r b.txt", {"deps/b.txt"}),
        ("make deps-b", {"Makefile", "deps/b.txt"}),
        ("cp -r shop /deps/", {"shop/__init__.py"}),
    ],
)
def test_the_users_setup_is_keyed_by_the_files_that_it_names(line, named):
    makefile = "deps-b:\n\tpip install -r deps/b.txt\nlint:\n\tcat shop\n"
    files = CODE | {"deps/a.txt": "-r b.txt", "deps/b.txt": "six", "Makefile": makefile}
    assert set(named_files(plan_of(files, setup=[line]), tree_of(files))) == named
