"""Whatever a sandbox hands back, a reader answers, and never makes a pass of it."""

import json
from hashlib import sha256
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.environment.command import calls
from runner.evaluator.tools import report
from runner.evaluator.tools.junit import read_junit
from runner.evaluator.tools.lines import read_lines
from runner.evaluator.tools.python import mypy, pyright, ruff, suites
from runner.evaluator.tools.sarif import read_sarif
from runner.evaluator.tools.table import TOOLS, load, tool_for
from runner.evaluator.tools.tool import Job
from runner.task.contract import Check
from runner.workspace.tree import Tree
from sandboxes.protocol import Output


def job(command="x", data=b""):
    sandbox = SimpleNamespace(read=lambda path, limit: data)
    check = Check(name="c", kind="lint", command=command, folder="pkg", report="r")
    return Job(sandbox, check, Tree("", {"pkg/a b.py": None}, bytes), calls(command, "pkg")[0], "/tmp/x/0")


def sealed(records):
    seal, lines = "key" + "run", []
    for record in records:
        payload = json.dumps(record).encode()
        seal = sha256(seal.encode() + payload).hexdigest()[:16]
        lines.append(b"run %s %s\n" % (seal.encode(), payload))
    return lines


@pytest.mark.parametrize(
    ("command", "tool", "folder"),
    [
        ("pytest tests/test_x.py -k 'a or b'", suites, "."),
        ("cd pkg && python3.12 -W error -m pytest -x 2>&1", suites, "pkg"),
        ('A="b c" uv run --frozen --group dev pytest', suites, "."),
        ("timeout 60 coverage run --branch -m unittest \\\n discover", suites, "."),
        ("(cd a; cd b; .venv/bin/mypy .) # types", mypy, "a/b"),
        ("poetry run ruff check .", ruff, "."),
        ("grep pytest README.md", None, "."),
        ("python -c 'import pytest; pytest'", None, "."),
    ],
)
def test_a_tool_is_known_from_its_command(command, tool, folder):
    (call,) = calls(command)
    name = tool_for(call)
    assert (name and load(name), call.folder) == (tool, folder)


def test_every_tool_in_the_table_loads():
    assert all(callable(load(name).launch) and callable(load(name).read) for name in TOOLS.values())


def mixed(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=25).map("".join)


@given(
    mixed("pytest", " ", "&&", "'", '"', "\\", "\n", "$(", ")", "X=", "cd ", ">", "python -m ", "env ", "#")
)
def test_a_call_is_where_it_says_in_any_command(command):
    for call in calls(command):
        assert command[call.start :].startswith(call.text)


PIECES = (
    *("a b.py", "/workspace/pkg/a b.py", ":", "1", "9" * 5000, ": error: ", " - error: ", " [x]", "\n", "  "),
    *("LOG:  Build finished", "LOG:  Parsing ", "1 error, 0 warnings, ", "1 file would be reformatted"),
    *("<testsuite>", "</testsuite>", '<testcase line="', '"/>', '{"runs":[{"results":[', "]}]}", "[", "{}"),
)


@given(mixed(*PIECES), st.sampled_from(["mypy", "pyright", "ruff check", "ruff format", "flake8", "pytest"]))
def test_no_output_breaks_a_reader(text, command):
    given_job, output = job(command, text.encode()), Output(text, 1, 0)
    for tool in (load(tool_for(given_job.call)), report):
        reading = tool.read(given_job, output)
        assert reading is None or reading.distrust or (reading.tests, reading.findings) != (None, None)
    assert all(found.path == "pkg/a b.py" for found in read_lines(text, given_job))


RECORDS = [
    ["collected", ["a::red", "a::green"]],
    ["start", "a::red"],
    ["result", "a::red", "failed", 1, "no"],
    ["start", "a::green"],
    ["result", "a::green", "passed", 2, ""],
    ["end"],
]


def test_a_whole_stream_is_believed():
    reading = suites.read_stream(b"".join(sealed(RECORDS)), "key")
    assert (reading.distrust, [case.outcome for case in reading.tests.values()]) == (
        None,
        ["failed", "passed"],
    )


@given(st.data())
def test_a_stream_that_was_cut_or_edited_is_not(data):
    whole = b"".join(sealed(RECORDS))
    start = data.draw(st.integers(1, len(whole) - 1))
    end = data.draw(st.integers(start, len(whole)))
    edited = whole[:start] + data.draw(st.binary(max_size=4) | st.just(b"passed")) + whole[end:]
    assert suites.read_stream(edited, "key").distrust or edited.startswith(whole)


def test_junit():
    xml = b"""<testsuites><testsuite name="s"><testsuite name="inner" file="a b.py">
        <testcase name="twice"/><testcase name="twice" line="3"><error message="boom">at a</error></testcase>
        <testcase classname="C" name="later"><skipped/></testcase><testcase name="off" status="notrun"/>
        </testsuite></testsuite></testsuites>"""
    assert {test: (c.outcome, c.line, c.detail) for test, c in read_junit(xml, job()).items()} == {
        "pkg/a b.py::inner::twice": ("failed", 3, "boom\nat a"),
        "pkg/a b.py::C::later": ("skipped", None, ""),
        "pkg/a b.py::inner::off": ("skipped", None, ""),
    }


@pytest.mark.parametrize("entity", ['SYSTEM "secret.txt"', '"&e8;"'])
def test_junit_entities_are_bounded_and_never_loaded(entity):
    bomb = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(8))
    xml = f'<!DOCTYPE t [<!ENTITY e0 "0123456789">{bomb}<!ENTITY x {entity}>]><testsuite>&x;</testsuite>'
    assert read_junit(xml.encode(), job()) is None


def test_sarif():
    place = {"artifactLocation": {"uri": "file:///workspace/pkg/a%20b.py"}, "region": {"startLine": 4}}
    result = {"ruleId": "R1", "message": {"text": "Bad."}, "locations": [{"physicalLocation": place}]}
    log = {"runs": [{"results": [result, {**result, "kind": "pass"}, {**result, "suppressions": [{}]}]}]}
    (found,) = read_sarif(json.dumps(log).encode(), job()).findings
    assert (found.path, found.line, found.rule, found.message) == ("pkg/a b.py", 4, "R1", "Bad.")
    assert read_sarif(b'{"runs": [{"tool": {}}]}', job()) is None


def test_pyright():
    text = (
        "Found 1 source file\n/workspace/pkg/a b.py\n"
        '  /workspace/pkg/a b.py:2:10 - error: Type "str" is not assignable\n'
        '  \xa0\xa0"str" is not "int" (reportAssignmentType)\n'
        "  /workspace/pkg/a b.py:3:1 - warning: Unused (reportUnusedExpression)\n"
        "1 error, 1 warning, 0 informations\n\nAnalysis time by file\n3ms: file:///workspace/pkg/a%20b.py\n"
    )
    reading = pyright.read(job("pyright"), Output(text, 1, 0))
    assert [(found.line, found.rule) for found in reading.findings] == [(2, "reportAssignmentType")]
    assert reading.examined == {"pkg/a b.py"}
    assert pyright.read(job("pyright"), Output(text, 3, 0)) is None
