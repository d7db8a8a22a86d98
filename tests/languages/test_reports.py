"""Readers on text alone."""

import json
from textwrap import dedent

from runner.environment.command import calls
from runner.evaluator.tools.javascript.tap import read_tap
from runner.evaluator.tools.php import phpstan
from runner.evaluator.tools.tool import Job
from runner.task.contract import Check
from sandboxes.protocol import Output
from tests.languages.conftest import tree_of


def outcomes(text):
    return {" > ".join(result.names): result.outcome for result in read_tap(dedent(text))}


def test_assertions_belong_to_the_comment_above_them():
    text = """
        TAP version 13
        # adds
        ok 1 should be equal
        not ok 2 should be equal
          ---
            expected: |-
              ok 9 not a result
          ...
        # later
        not ok 3 unwritten # TODO
        # doubles
        ok 4 has a \\# skip in its name
        1..4
        # tests 4
    """
    assert outcomes(text) == {"adds": "failed", "later": "skipped", "doubles": "passed"}


def test_subtests_nest_in_either_style():
    text = """
        # Subtest: a.js
            # Subtest: adds
                not ok 1 - should be equal
                1..1
            not ok 1 - adds # time=1ms
            ok 2 - doubles # time=2ms {
                ok 1 - should be equal
                1..1
            }
            ok 3 - later # SKIP
            1..3
        not ok 1 - a.js # time=5ms
        1..1
    """
    assert outcomes(text) == {
        "a.js": "failed",
        "a.js > adds": "failed",
        "a.js > doubles": "passed",
        "a.js > later": "skipped",
    }


def test_bare_assertions_are_tests():
    assert outcomes("1..2\nok 1 - adds\nnot ok 2 - doubles") == {"adds": "passed", "doubles": "failed"}


def test_the_test_under_way_when_the_stream_ends_is_red():
    assert outcomes("# adds\nok 1\n# doubles\nok 2") == {"adds": "passed", "doubles": "failed"}


def test_phpstan_s_findings_have_their_identifier():
    check = Check(name="types", kind="types", command="phpstan analyse")
    job = Job(None, check, tree_of({}), calls(check.command)[0], "/tmp/scratch")
    message = {"message": "Wrong type.", "line": 3, "ignorable": True, "identifier": "return.type"}

    def read(files):
        return phpstan.read(
            job, Output("Note\n" + json.dumps({"totals": {}, "files": files, "errors": []}), 1, 0)
        )

    [found] = read({"/workspace/src/A.php": {"errors": 1, "messages": [message]}}).findings
    assert (found.path, found.line, found.rule) == ("src/A.php", 3, "return.type")
    assert read([]).findings == ()
    assert phpstan.read(job, Output("Invalid configuration", 1, 0)) is None
