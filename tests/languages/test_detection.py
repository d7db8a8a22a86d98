"""What is detected in a tree. Nothing here runs."""

import json

import pytest

from runner.environment.table import TOOLCHAINS
from runner.environment.toolchains.javascript import install
from runner.environment.toolchains.javascript.runtime import admits
from runner.errors import InputError
from tests.languages.conftest import tree_of

VITEST = "vitest run --coverage.enabled=false"


def package(scripts=(), **fields):
    return json.dumps({"scripts": dict(scripts), **fields})


def commands(plan):
    return [(check.kind, check.command) for check in plan.checks]


@pytest.mark.parametrize(
    ("scripts", "wanted"),
    [
        ({"test": 'echo "Error: no test specified" && exit 1'}, []),
        ({"test": "vitest --watch -u --coverage"}, [("tests", VITEST)]),
        ({"test": "jest --watchAll --bail 1"}, [("tests", "jest --ci --coverage=false")]),
        ({"test": "cross-env TZ=UTC c8 --100 mocha -b 'a b.js'"}, [("tests", "TZ=UTC mocha 'a b.js'")]),
        ({"test": "tape test/*.js | tap-spec"}, [("tests", "tape test/*.js")]),
        ({"test": "istanbul cover _mocha -- -R dot"}, [("tests", "_mocha -R dot")]),
        (
            {"test": "nyc --require ts-node/register mocha"},
            [("tests", "nyc --require ts-node/register --check-coverage=false mocha")],
        ),
        (
            {"test": "npm run lint && yarn unit -- a.js", "lint": "standard --fix | snazzy", "unit": "tape"},
            [("tests", "tape a.js"), ("lint", "standard --verbose")],
        ),
        (
            {"test": "run-s test:*", "test:types": "tsc", "test:unit": "node --test"},
            [("tests", "node --test"), ("types", "tsc --noEmit")],
        ),
        (
            {"pretest": "npm run build", "test": "mocha dist", "build": "rimraf dist && tsc --watch"},
            [("tests", "rimraf dist; tsc; mocha dist"), ("build", "rimraf dist && tsc")],
        ),
        (
            {"test": "./generate && mocha --ui tdd"},
            [("tests", "./generate; mocha --ui tdd"), ("build", "./generate")],
        ),
        ({"test": "cd a && X=1 mocha"}, [("tests", "cd a && X=1 mocha")]),
        ({"test": "cd a && cd b && mocha"}, [("tests", "cd a && cd b && mocha")]),
        ({"test": "./run.sh && ./more.sh"}, [("tests", "./run.sh && ./more.sh")]),
        ({"test": "mocha && node check.js"}, [("tests", "mocha"), ("tests", "node check.js")]),
        (
            {"test": "x-scripts test && size-limit", "build": "rollup"},
            [("tests", "x-scripts test"), ("tests", "rollup; size-limit"), ("build", "rollup")],
        ),
        (
            {"test": "tsc && mocha && ./check"},
            [("tests", "tsc; mocha"), ("build", "tsc"), ("tests", "tsc; ./check")],
        ),
        ({"test": "mocha $npm_package_config_files"}, [("tests", "npm run --ignore-scripts test")]),
        ({"lint": "prettier --write . && eslint --cache --fix src"}, [("lint", "eslint src")]),
        ({"test": "npm test"}, []),
        (
            {"check:lint": "xo", "check:type": "npm run check:type:js", "check:type:js": "tsc -p a.json"},
            [("lint", "xo"), ("types", "tsc -p a.json --noEmit")],
        ),
        ({"test": "./generate\nava -u"}, [("tests", "./generate; ava"), ("build", "./generate")]),
        ({"test": "run-s test:*", "test:unit": "tape a", "test:unit:debug": "tape b"}, [("tests", "tape a")]),
        ({"test": "run-p -l 'unit -- a.js'", "unit": "tape"}, [("tests", "tape a.js")]),
        (
            {
                "test": 'concurrently -n a,b "tape a.js" "npm:lint:*(!fix)"',
                "lint:js": "xo",
                "lint:js:fix": "f",
            },
            [("tests", "tape a.js"), ("lint", "xo")],
        ),
    ],
)
def test_scripts_are_split_into_checks(plan_of, scripts, wanted):
    assert commands(plan_of({"package.json": package(scripts)})) == wanted


def test_what_is_left_out_of_the_scripts_is_listed(plan_of):
    plan = plan_of(
        {"package.json": package({"test": "nyc --check-coverage tape a.js", "posttest": "npm audit"})}
    )

    assert plan.not_run == ("`npm audit` in package.json", "the coverage thresholds in package.json")


def test_a_workspace_is_installed_once_built_in_order_and_checked_by_package(plan_of):
    built = {"build": "tsc", "test": "vitest"}
    plan = plan_of(
        {
            "package.json": package({"test": "pnpm -r test"}),
            "pnpm-workspace.yaml": "packages: ['packages/*']",
            "packages/app/package.json": package({"test": "vitest"}, name="app", dependencies={"b": "1"}),
            "packages/b/package.json": package(built, name="b", main="dist/b.js", dependencies={"c": "1"}),
            "packages/c/package.json": package(built, name="c", main="dist/c.js"),
        }
    )

    assert [check.folder for check in plan.checks if check.kind == "tests"] == [
        f"packages/{name}" for name in ("app", "b", "c")
    ]
    [root] = [each for each in plan.packages if each.setup]
    assert [line.split()[1] for line in root.prepare] == ["packages/c", "packages/b"]


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("a.test.ts", "import { test } from 'vitest'; test('a')", "vitest run"),
        ("a.test.ts", "import test from 'node:test'", "tsx --test"),
        ("test/a.js", "require('assert').ok(1)", "node --test"),
        ("tests/ATest.php", "<?php", "phpunit"),
    ],
)
def test_given_tests_with_no_manifest_get_a_runner(plan_of, name, text, wanted):
    [check] = plan_of({name: text}, more_tests=[name]).checks

    assert check.command.startswith(wanted)


def test_a_release_is_no_change_of_dependencies_but_a_new_one_is(plan_of):
    def declared(version, installed):
        lock = {"version": version, "packages": {"": {"version": version}, "node_modules/ms": installed}}
        crate = f'[package]\nname = "a"\nversion = "{version}"\n[dependencies]\nb = "1"'
        files = {
            "package.json": package(version=version),
            "package-lock.json": json.dumps(lock),
            "Cargo.toml": crate,
        }
        return plan_of(files).dependencies

    assert declared("1.0.0", {"version": "2"}) == declared("1.0.1", {"version": "2"})
    assert declared("1.0.0", {"version": "2"}) != declared("1.0.0", {"version": "3"})


@pytest.mark.parametrize(
    ("files", "base"),
    [
        ({"package.json": package(engines={"node": ">=0.6"})}, "node:22-bookworm-slim"),
        ({"package.json": package(engines={"node": "^18.17 || 20.x"})}, "node:20-bookworm-slim"),
        ({"package.json": "{}", ".nvmrc": "lts/hydrogen\n"}, "node:18-bookworm-slim"),
        ({"composer.json": '{"require": {"php": ">=7.4 <8.2"}}'}, "php:8.1-cli"),
        ({"composer.json": '{"require": {"php": "^7.2"}}'}, "php:7.4-cli"),
        ({"go.mod": "module a\ngo 1.22.1\ntoolchain go1.23.0"}, "golang:1.23"),
        ({"Cargo.toml": "", "rust-toolchain.toml": '[toolchain]\nchannel = "1.80"'}, "rust:1.80-slim"),
    ],
)
def test_the_runtime_is_the_one_asked_for(plan_of, files, base):
    [(language, packages)] = plan_of(files).by_language.items()

    assert TOOLCHAINS[language].system(tree_of(files), packages).base == base


def test_ranges_of_node_versions():
    assert [major for major in range(16, 26) if admits(">16 <19 || 21 - 22 || ~24.1", major)] == [
        17,
        18,
        21,
        22,
        24,
    ]


@pytest.mark.parametrize(
    "name", ["--global", "../a", "a; id", "git+https://host/a", "a@file:..", "a.tgz", "user/repo"]
)
def test_only_a_package_s_name_can_be_added(plan_of, name):
    with pytest.raises(InputError, match="not an npm package"):
        plan_of({"package.json": "{}"}, more_packages=[name])


def test_the_host_s_tokens_are_apart_from_its_registries(tmp_path, monkeypatch):
    npmrc = tmp_path / "npmrc"
    npmrc.write_text("@shop:registry=http://localhost:1/\n//localhost:1/:_authToken=dummy-token\n")
    monkeypatch.setenv("npm_config_userconfig", str(npmrc))
    index = install.index()

    assert index.variables["NPMRC"] == "@shop:registry=http://localhost:1/"
    assert "dummy-token" in index.credentials.values()
    assert "dummy-token" not in str(index.variables)


@pytest.mark.parametrize("gap", ["", "\ttrue\n\n# Why.\nifdef CI\n"])
def test_make_targets_are_checks_unless_they_fix_files(plan_of, gap):
    makefile = "all: a.o\ncheck: all ## After install.\n\t./run\n"
    makefile += f"lint: \\\n tidy\ntidy:\n{gap}\ttidy --fix a.c\nX := test: no"

    assert commands(plan_of({"Makefile": makefile})) == [("tests", "make check"), ("build", "make all")]
