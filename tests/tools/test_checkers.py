import pytest

UNTIDY = {"pkg/a.py": "import os\n\nx: int = 'a'\n", "pkg/hidden.py": "import sys\n", "pkg/ok.py": ""}


def places(seen):
    return [(finding.path, finding.line, finding.rule) for finding in seen.findings]


def test_mypy(run):
    files = {
        **UNTIDY,
        "pkg/mypy.ini": "[mypy]\npretty = true\nhide_error_codes = true\nexclude = hidden|^mypy\n",
        "pkg/mypy/__init__.py": "",
        "pkg/mypy/__main__.py": "print('Success: no issues found')",
    }
    seen = run("python -m mypy .", files, kind="types", folder="pkg")
    assert places(seen) == [("pkg/a.py", 3, "assignment")]
    assert (seen.examined, seen.distrust) == ({"pkg/a.py", "pkg/ok.py"}, None)
    assert "LOG" not in seen.output


@pytest.mark.parametrize("command", ["ruff check --fix --output-format=github .", "sh lint.sh"])
def test_ruff_fixes_nothing(run, sandbox, command):
    config = 'fix = true\nlint.select = ["F"]\nlint.exclude = ["hidden.py"]\n'
    seen = run(command, {**UNTIDY, "ruff.toml": config, "lint.sh": "ruff check"}, kind="lint")
    assert (places(seen), seen.status) == ([("pkg/a.py", 1, "F401")], 1)
    assert sandbox.read("/workspace/pkg/a.py", limit=99).decode() == UNTIDY["pkg/a.py"]


def test_ruff_says_what_it_examined(run):
    seen = run("ruff check pkg", {**UNTIDY, "ruff.toml": 'lint.exclude = ["hidden.py"]'}, kind="lint")
    assert seen.examined == {"pkg/a.py", "pkg/ok.py"}


def test_ruff_format_only_looks(run):
    seen = run("ruff format pkg", UNTIDY, kind="lint")
    assert (places(seen), seen.status, seen.examined) == ([("pkg/a.py", None, "unformatted")], 1, set(UNTIDY))


def test_flake8(run):
    files = {**UNTIDY, ".flake8": "[flake8]\nexclude = hidden.py\nformat = pylint\n"}
    seen = run("python -m flake8", files, kind="lint")
    assert (places(seen), seen.examined) == ([("pkg/a.py", 1, "F401")], {"pkg/a.py", "pkg/ok.py"})


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("ruff check", {"ruff.toml": "nonsense = 1"}),
        ("ruff format --check", {"ruff.toml": "nonsense = 1"}),
        ("flake8", {".flake8": "[flake8]\nmax-line-length = wide"}),
        ("mypy nowhere.py", {}),
        ("mypy .", {"a.py": "def ("}),
    ],
)
def test_a_tool_that_cannot_work_has_not_found_nothing(run, command, files):
    assert run(command, {"a.py": "", **files}, kind="lint").distrust


@pytest.mark.parametrize("command", ["nowhere --check", "python -m pyright"])
def test_a_tool_that_is_not_there(run, command):
    seen = run(command, {}, kind="types")
    assert (bool(seen.unavailable), seen.findings, seen.distrust) == (True, None, None)


def test_an_unknown_checker_is_read_by_its_lines(run):
    script = "echo 'a.c:3:1: warning: unused x [-Wunused]'; echo 'at 10:30: done'; exit 1"
    files = {"src/a.c": "", "src/lint.sh": script}
    assert places(run("sh lint.sh", files, kind="lint", folder="src")) == [("src/a.c", 3, "-Wunused")]
    crashed = run("sh -c 'echo broken; exit 1'", files, kind="lint")
    assert (crashed.status, crashed.findings, crashed.tests, crashed.output) == (1, None, None, "broken\n")


REPORT = '<testsuite name="s"><testcase name="a"/></testsuite>'


def test_a_named_report(run):
    seen = run("cp made.xml out/r.xml", {"made.xml": REPORT}, report="out/r.xml")
    assert ({test: case.outcome for test, case in seen.tests.items()}, seen.distrust) == (
        {"s::a": "passed"},
        None,
    )


@pytest.mark.parametrize("command", ["sleep 0", "ln -s made.xml r.xml", "echo 9 passed > r.xml"])
def test_a_committed_linked_or_malformed_report_never_counts(run, command):
    seen = run(command, {"r.xml": REPORT, "made.xml": REPORT}, report="r.xml")
    assert (seen.tests, bool(seen.distrust)) == (None, True)


def test_a_report_must_agree_with_the_tests_that_ran(run):
    files = {"made.xml": REPORT, "test_a.py": "def test_a(): assert 0"}
    assert "shows none" in run("pytest; cp made.xml r.xml", files, report="r.xml").distrust
