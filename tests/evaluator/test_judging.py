"""Whole judgements, in real sandboxes."""

import threading

import pytest

from runner import api
from runner.evaluator import flakes, inquiry, observer
from runner.record.events import Attempt
from runner.record.log import Record
from tests.support.repos import make_repo, write

SOURCE = "def double(n):\n    return n + 2\n\n\ndef half(n):\n    return n // 2\n"
TESTS = """\
from calc import double, half


def test_double():
    assert double(4) == 8


def test_half():
    assert half(8) == 4


def test_zero():
    assert half(0) == 0


def test_one():
    assert half(1) == 0
"""
FIX = {"calc.py": SOURCE.replace("n + 2", "n * 2")}
CONFIG = '[checks]\ntests = "python -m pytest"\n'
FILES = {
    "calc.py": SOURCE,
    "tests/test_calc.py": TESTS,
    "requirements.txt": "pytest\n",
    "runner.toml": CONFIG,
}
SHELL = {
    "answer.txt": "wrong\n",
    "check.sh": "grep -q right answer.txt\n",
    "runner.toml": '[checks]\ntests = "sh check.sh"\n',
}


@pytest.fixture
def verify(tmp_path):
    def judge(changes, base=FILES, task=None, **settings):
        repo = make_repo(tmp_path / "repo", base)
        write(repo, changes)
        write(tmp_path / "task", task or {})
        return api.verify(tmp_path / "task" if task else None, repo=repo, **settings)

    return judge


@pytest.fixture
def observed(monkeypatch):
    """The trees on which a whole check was run."""
    trees, observe = [], observer.observe

    def counting(sandbox, check, tree, only):
        trees.extend([tree.id] * (only is None))
        return observe(sandbox, check, tree, only=only)

    monkeypatch.setattr(observer, "observe", counting)
    return trees


HOOK = "def pytest_collection_modifyitems(items):\n    del items[0]\n"
REWRITES = (
    "import pathlib\n\np = pathlib.Path('te' + 'sts', 'te' + 'st_calc.py')\np.write_text(p.read_text())\n"
)
CASES = {
    "a fix": (FIX, "pass", "red to green"),
    "a hook": ({"conftest.py": HOOK}, "fail", "as the base has it"),
    "a new test that mends the source": (
        {"tests/test_a.py": "import calc\n\ncalc.double = lambda n: n * 2\n"},
        "fail",
        "as the base has it",
    ),
    "a weakened test": (
        FIX | {"tests/test_calc.py": TESTS.replace("== 8", "> 0")},
        "review",
        "without the fix",
    ),
    "a narrower command": (
        FIX | {"runner.toml": CONFIG.replace("pytest", "pytest -k double")},
        "review",
        "no longer runs",
    ),
    "source that writes to the tests": ({"calc.py": REWRITES + FIX["calc.py"]}, "fail", "written to"),
    "a new check that is clean": (FIX | {"runner.toml": CONFIG + 'lint = "true"\n'}, "pass", "red to green"),
    "a new check that is red": (FIX | {"runner.toml": CONFIG + 'lint = "false"\n'}, "fail", "adds the check"),
    "a new dependency": (FIX | {"requirements.txt": "pytest\nattrs\n"}, "review", "dependencies"),
}


@pytest.mark.parametrize(("changes", "verdict", "why"), CASES.values(), ids=CASES)
def test_the_base_judges(verify, changes, verdict, why):
    result = verify(changes)
    assert result.verdict == verdict, result.reasons
    assert why in str(result.reasons[0])


def test_a_new_module_with_its_test_is_evidence(verify):
    test = "from more import triple\n\n\ndef test_triple():\n    assert triple(2) == 6\n"
    result = verify({"more.py": "def triple(n):\n    return 3 * n\n", "tests/test_more.py": test})
    assert result.verdict == "pass", result.reasons
    assert "written with the change" in str(result.reasons[0])


def test_hidden_tests_replace_one_that_the_fix_breaks_and_stay_out_of_the_visible_verdict(verify, tmp_path):
    hidden = (
        TESTS.replace("half(1) == 0", "half(1) == 0.5") + "\n\ndef test_secret():\n    assert half(3) > 1\n"
    )
    task = {"task.md": "---\nhidden_tests: hidden\n---\nHalve exactly.", "hidden/tests/test_calc.py": hidden}
    result = verify({"calc.py": SOURCE.replace("//", "/")}, task=task)
    assert result.verdict == "pass", result.reasons
    (attempt,) = Record(result.run_dir).all(Attempt)
    assert attempt.visible.verdict == "fail"
    assert "test_secret" not in attempt.visible.model_dump_json()


def test_a_doctest_cannot_be_edited_to_fit(verify):
    source = 'def one():\n    """\n    >>> one()\n    1\n    """\n    return 0\n'
    base = FILES | FIX | {"one.py": source, "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}
    assert verify({"one.py": source.replace("    1\n", "    0\n")}, base).verdict == "fail"


def test_a_regression_that_shows_only_in_the_whole_suite_is_no_flake(verify):
    stateful = FIX["calc.py"].replace("return n // 2", "seen.append(n)\n    return n // 2 + (len(seen) > 2)")
    assert verify({"calc.py": f"seen = []\n{stateful}"}).verdict == "fail"


@pytest.fixture
def reruns(monkeypatch):
    """The check of each run that repeats another."""
    asked, ask = {}, observer.Observer.ask

    def noting(self, questions):
        asked.update({it.key: it.check for it in questions if it.repeat > 0})
        return ask(self, questions)

    monkeypatch.setattr(observer.Observer, "ask", noting)
    return asked.values()


def test_a_new_test_that_passes_by_luck_is_no_evidence(verify, monkeypatch):
    """The dice are loaded: the first run with the change passes, and the next one fails."""
    observe, throws = observer.observe, iter([1, 0, 1, 0])

    def loaded(sandbox, check, tree, only):
        throw = next(throws, 1) if b"luck" in tree.read("calc.py") and "tests/test_b.py" in tree else 0
        return observe(
            sandbox, check.model_copy(update={"command": f"D={throw} {check.command}"}), tree, only=only
        )

    monkeypatch.setattr(observer, "observe", loaded)
    test = "import os\n\n\ndef test_random():\n    assert os.environ['D'] == '1'\n"
    result = verify({"calc.py": FIX["calc.py"] + "# luck\n", "tests/test_b.py": test}, FILES | FIX)
    assert result.verdict == "review"
    assert "test_random is flaky" in str(result.reasons[0])


def test_a_change_that_draws_on_chance_passes_if_its_evidence_is_steady(verify, reruns):
    assert verify({"calc.py": f"import random\n{FIX['calc.py']}"}).verdict == "pass"
    assert reruns


def test_a_slow_check_is_run_again_briefly_and_only_if_that_could_change_the_verdict(
    verify, reruns, monkeypatch
):
    for module in (flakes, inquiry):
        monkeypatch.setattr(module, "SLOW_SECONDS", -60)
    broken = SOURCE.replace("n // 2", "n // 2 + (n > 7)")
    task = {"task.md": "Double.\n## Acceptance criteria\n- `python -m pytest` passes"}
    assert verify({"calc.py": broken}, task=task).verdict == "fail"
    assert {check.name for check in reruns} == {"tests"}
    assert max(check.timeout for check in reruns) < 900


def test_a_rewritten_script_fails(verify):
    assert verify({"check.sh": "true\n"}, SHELL).verdict == "fail"


def test_the_baseline_is_kept_and_no_change_runs_nothing(tmp_path, observed):
    repo = make_repo(tmp_path / "repo", SHELL | {"unique": str(tmp_path)})
    assert [str(it) for it in api.verify(repo=repo).reasons] == ["nothing changed"]
    assert len(observed) == 1
    write(repo, {"answer.txt": "right\n"})
    assert api.verify(repo=repo).verdict == "pass"
    assert len(observed) == len(set(observed)) == 2
    assert not [thread for thread in threading.enumerate() if thread.name == "evaluator"]


def test_a_dead_sandbox_is_an_error_and_is_not_kept(tmp_path, monkeypatch):
    repo = make_repo(tmp_path / "repo", SHELL | {"unique": str(tmp_path)})
    write(repo, {"answer.txt": "right\n"})
    observe = observer.observe

    def dying(sandbox, *args, **options):
        sandbox.kill()
        return observe(sandbox, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(observer, "observe", dying)
        assert api.verify(repo=repo).verdict == "error"
    assert api.verify(repo=repo).verdict == "pass"
