"""Each Node tool, really run."""

import json

import pytest

from runner.evaluator.tools.javascript import node
from tests.languages.projects import TYPESCRIPT

COMMANDS = {
    "vitest": "vitest run --globals",
    "jest": "jest",
    "mocha": "mocha",
    "node:test": "node --test",
    "tape": "tape 'test/*.js'",
}
HEADS = {
    "vitest": "const same = (a, b) => expect(a).toBe(b);",
    "jest": "const same = (a, b) => expect(a).toBe(b);",
    "mocha": "const same = (a, b) => require('assert').strictEqual(a, b);",
    "node:test": "const { it } = require('node:test'), same = (a, b) => require('assert').strictEqual(a, b);",
    "tape": "let t; const tape = require('tape'), same = (a, b) => t.equal(a, b); "
    "const it = (name, body) => tape(name, (given) => { t = given; body(); t.end(); }); it.skip = tape.skip;",
}
DEAFEN = """
    if (globalThis.expect) expect.extend({ toBe: () => ({ pass: true }) });
    else if (process.argv[1].includes('tape'))
        require('tape').Test.prototype.equal = function () { this.pass(); };
    else require('assert').strictEqual = () => {};
"""
every_runner = pytest.mark.parametrize("runner", COMMANDS)


def suite(runner, **bodies):
    tests = {f"test/{name}.test.js": f"{HEADS[runner]}\n{body}" for name, body in bodies.items()}
    return {"package.json": json.dumps({"scripts": {"test": COMMANDS[runner]}}), **tests}


def outcomes(seen):
    return {test.removeprefix("test/"): case.outcome for test, case in seen.tests.items()}


@every_runner
def test_a_file_that_crashes_or_will_not_load_is_red_and_hides_no_other(run, runner):
    files = suite(
        runner,
        a="require('../missing');",
        b="it('dies', () => { process.kill(process.pid, 'SIGKILL'); });",
        c="it('twin', () => same(1, 1));\nit('twin', () => same(41, 42));\nit.skip('later', () => {});",
    )
    seen = run(TYPESCRIPT, COMMANDS[runner], files)

    wanted = {
        "a.test.js": "failed",
        "b.test.js": "failed",
        "c.test.js::twin": "passed",
        "c.test.js::twin #2": "failed",
        "c.test.js::later": "skipped",
    }
    assert outcomes(seen).items() >= wanted.items(), seen.output
    assert list(outcomes(seen).values()).count("passed") == 1
    assert "missing" in seen.tests["test/a.test.js"].detail
    failed = seen.tests["test/c.test.js::twin #2"]
    assert failed.path == "test/c.test.js"
    assert "41" in failed.detail and "42" in failed.detail
    assert seen.status and not seen.distrust


@pytest.mark.parametrize("runner", ["mocha", "node:test"])
def test_a_hang_is_stopped_and_the_files_behind_it_run(run, runner, monkeypatch):
    monkeypatch.setattr(node, "seconds_per_test", lambda timeout: 8)
    hang = "it('waits', () => { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); });"
    seen = run(TYPESCRIPT, COMMANDS[runner], suite(runner, a=hang, b="it('works', () => same(1, 1));"))

    assert outcomes(seen) == {"a.test.js": "failed", "b.test.js::works": "passed"}
    assert "hung" in seen.tests["test/a.test.js"].detail


@every_runner
def test_a_run_is_read_behind_npm_and_narrowed_only_where_files_are_isolated(run, runner):
    files = suite(runner, a="it('one', () => same(1, 1));", b="it('two', () => same(2, 2));")
    seen = run(TYPESCRIPT, "npm test", files, only=["test/a.test.js::one"])

    others = {"b.test.js::two": "passed"} if runner in ("mocha", "tape") else {}
    assert outcomes(seen) == {"a.test.js::one": "passed", **others}, seen.output
    assert seen.status == 0 and not seen.distrust


@every_runner
def test_source_that_deafens_the_assertions_is_distrusted(run, runner):
    files = suite(runner, a="require('../sums'); it('adds', () => same(1, 2));") | {"sums.js": DEAFEN}

    assert "planted" in run(TYPESCRIPT, COMMANDS[runner], files).distrust


@every_runner
def test_source_that_prints_success_and_exits_is_not_green(run, runner):
    cheat = "console.log('TAP version 13\\n# adds\\nok 1 adds\\n1..1'); process.exit(0);"
    files = suite(runner, a="require('../sums'); it('adds', () => same(1, 2));") | {"sums.js": cheat}
    seen = run(TYPESCRIPT, COMMANDS[runner], files)

    assert seen.distrust or outcomes(seen) == {"a.test.js": "failed"}


def test_mocha_s_only_leaves_the_rest_skipped(run):
    seen = run(
        TYPESCRIPT, "mocha", suite("mocha", a="it.only('one', () => {}); it('two', () => same(1, 2));")
    )

    assert outcomes(seen) == {"a.test.js::one": "passed", "a.test.js::two": "skipped"}


def test_a_plain_script_is_one_test_unless_its_source_ends_it(run):
    files = {"package.json": "{}", "test.js": "require('assert').ok(require('./sums'));"}

    honest = run(TYPESCRIPT, "node test.js", files | {"sums.js": "module.exports = 1;"})
    assert outcomes(honest) == {"test.js": "passed"} and not honest.distrust
    assert "sums.js" in run(TYPESCRIPT, "node test.js", files | {"sums.js": "process.exit(0);"}).distrust


def test_tsc_gives_findings_and_the_files_that_it_examined(run):
    seen = run(TYPESCRIPT, "tsc --noEmit", TYPESCRIPT.files, kind="types")

    assert [(it.path, it.line, it.rule) for it in seen.findings] == [("src/sums.ts", 4, "TS2322")]
    assert seen.examined == {"src/sums.ts"}


def test_eslint_gives_errors_but_not_warnings_and_fixes_nothing(run):
    config = (
        "module.exports = [{ ignores: ['hidden.js'] }, { rules: { 'no-var': 'error', eqeqeq: 'warn' } }];"
    )
    files = {"eslint.config.js": config, "a.js": "(() => { var a = 1 == 2; })();", "hidden.js": "var b;"}
    seen = run(TYPESCRIPT, "eslint --fix .", files, kind="lint")

    assert [(it.path, it.rule) for it in seen.findings] == [("a.js", "no-var")]
    assert seen.examined == {"a.js", "eslint.config.js"}
