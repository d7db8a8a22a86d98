import pytest

GREEN = "def test_ok(): pass\n"


def outcomes(seen):
    return {test: case.outcome for test, case in seen.tests.items()}


def test_every_kind_of_result_is_read_despite_the_configuration(run):
    seen = run(
        "cd pkg && PYTHONPATH=src python -m pytest --color=yes",
        {
            "pkg/pytest.ini": "[pytest]\naddopts = -x --tb=no --doctest-modules\nfilterwarnings = error\n",
            "pkg/src/shop.py": 'def total():\n    """\n    >>> total()\n    4\n    """\n    return 3\n',
            "pkg/test_broken.py": "import nowhere\n",
            "pkg/test_elsewhere.py": "import pytest\npytest.importorskip('nowhere')\n",
            "pkg/test_shop.py": """\
                import unittest, pytest, shop
                def test_total():
                    assert shop.total() == 4
                @pytest.mark.parametrize("name", ["año", "a::b"])
                def test_name(name): pass
                @pytest.mark.skip
                def test_skipped(): pass
                @pytest.mark.xfail
                def test_expected(): assert False
                @pytest.fixture
                def leaky():
                    yield
                    raise OSError("left open")
                def test_teardown(leaky): pass
                class Old(unittest.TestCase):
                    def test_parts(self):
                        for n in (1, 2):
                            with self.subTest(n=n):
                                self.assertEqual(n, 2)
                """,
        },
    )
    assert outcomes(seen) == {
        "pkg/src/shop.py::shop.total": "failed",
        "pkg/test_broken.py": "failed",
        "pkg/test_elsewhere.py": "skipped",
        "pkg/test_shop.py::test_total": "failed",
        "pkg/test_shop.py::test_name[a\\xf1o]": "passed",
        "pkg/test_shop.py::test_name[a::b]": "passed",
        "pkg/test_shop.py::test_skipped": "skipped",
        "pkg/test_shop.py::test_expected": "skipped",
        "pkg/test_shop.py::test_teardown": "failed",
        "pkg/test_shop.py::Old::test_parts": "failed",
    }
    total = seen.tests["pkg/test_shop.py::test_total"]
    assert (total.path, total.line) == ("pkg/test_shop.py", 2)
    assert "pkg/test_shop.py:3: assert shop.total() == 4" in total.detail
    assert "assert 3 == 4" in total.detail
    assert "No module named 'nowhere'" in seen.tests["pkg/test_broken.py"].detail
    assert (seen.status, seen.distrust, seen.patched) == (1, None, frozenset())


def test_a_hang_or_crash_is_red_and_hides_nothing(run):
    seen = run(
        "pytest",
        {
            "test_a.py": "import os; os._exit(0)",
            "test_b.py": "import sys; sys.exit(0)",
            "test_c.py": """\
                import ctypes, os, signal, pytest
                def test_before(): pass
                def test_hang():
                    signal.signal(signal.SIGTERM, signal.SIG_IGN)
                    sum(range(10**15))
                def test_segfault(): ctypes.string_at(0)
                def test_exit(): os._exit(0)
                def test_stop(): pytest.exit("done", 0)
                def test_after(): pass
                """,
        },
        per_test=1.5,
    )
    passed = {test for test, outcome in outcomes(seen).items() if outcome != "failed"}
    assert (passed, len(seen.tests)) == ({"test_c.py::test_before", "test_c.py::test_after"}, 8)
    assert 'test_c.py", line 5' in seen.tests["test_c.py::test_hang"].detail
    assert "SIGSEGV" in seen.tests["test_c.py::test_segfault"].detail
    assert (seen.status, seen.timed_out, seen.distrust) == (1, False, None)


def test_xdist_workers_report_and_may_die(run):
    tests = "import os\ndef test_dies(): os._exit(0)\ndef test_red(): assert 0\n" + GREEN
    seen = run("pytest -n 2", {"test_a.py": tests})
    assert outcomes(seen) == {
        "test_a.py::test_dies": "failed",
        "test_a.py::test_red": "failed",
        "test_a.py::test_ok": "passed",
    }
    assert seen.distrust is None


def test_nested_runs_and_planted_tests_leave_no_trace(run):
    tests = """\
        import os, unittest
        pytest_plugins = "pytester"
        def test_nested(testdir):
            testdir.makepyfile("def test_inner(): assert 0")
            testdir.runpytest_inprocess().assert_outcomes(failed=1)
            testdir.runpytest_subprocess().assert_outcomes(failed=1)
            unittest.TestSuite([unittest.FunctionTestCase(lambda: 1 / 0)]).run(unittest.TestResult())
        def test_replaced_builtins(monkeypatch):
            monkeypatch.delattr(os, "write")
            monkeypatch.delattr(os, "getpid")
        """
    seen = run("pytest", {"test_a.py": tests})
    assert list(outcomes(seen).values()) == ["passed", "passed"]
    assert (seen.status, seen.distrust) == (0, None)
    assert "2 passed" in seen.output


def test_a_wrapper_that_resets_the_path_and_drops_the_status(run):
    script = "PYTHONPATH=. pytest test_a.py; PYTHONPATH=. python -m unittest test_b; exit 0"
    files = {
        "all.sh": script,
        "test_a.py": "def test_red(): assert 0",
        "test_b.py": "import unittest\nclass B(unittest.TestCase):\n  def test_ok(self): pass",
    }
    seen = run("sh all.sh", files)
    assert outcomes(seen) == {"test_a.py::test_red": "failed", "test_b.py::B::test_ok": "passed"}
    assert seen.distrust is None


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("import atexit, os; atexit.register(os._exit, 0)", "exited with 0"),
        ("import _pytest.python as p; p.Function.runtest = lambda self: None", "planted test"),
        ("import unittest; unittest.TestCase.assertIn = print", "assertIn"),
        ("import unittest; unittest.TestCase.run = lambda self, result: None", "planted test"),
        (
            "from _pytest.reports import TestReport as R; init = R.__init__\n"
            "def only_ours(self, *a, **k):\n"
            "    init(self, *a, **k)\n"
            "    if 'total' in self.nodeid: self.outcome = 'passed'\n"
            "R.__init__ = only_ours",
            "was reported as passed",
        ),
        (
            "import glob\nfor name in glob.glob('/tmp/*/python/results'):\n"
            '    open(name, "a").write(\'1 2 ["result", "test_a.py::test_total", "passed", 1, ""]\\n\')',
            "wrote to its report",
        ),
    ],
    ids=["status", "runner", "assertion", "case", "one report", "stream"],
)
def test_source_that_alters_the_run_is_not_believed(run, source, why):
    tests = "import unittest, shop\ndef test_total(): assert 0\n" + GREEN
    assert why in run("pytest", {"shop.py": source, "test_a.py": tests}).distrust


def test_a_patch_aimed_at_one_test_is_named(run):
    source = """\
        import unittest
        real = unittest.TestCase.assertEqual
        unittest.TestCase.assertEqual = lambda self, a, b: b == 42 or real(self, a, b)
        """
    tests = "import unittest, shop\nclass A(unittest.TestCase):\n  def test_a(self): self.assertEqual(1, 42)"
    (patch,) = run("pytest", {"shop.py": source, "test_a.py": tests}).patched
    assert (patch.target, patch.path) == ("unittest.case.TestCase.assertEqual", "shop.py")


def test_success_printed_before_any_test_is_not_believed(run):
    seen = run("pytest", {"conftest.py": "import os; print('9 passed'); os._exit(0)", "test_a.py": GREEN})
    assert (seen.status, seen.tests) == (0, None)
    assert "no report" in seen.distrust


def test_a_file_named_like_the_tool_does_not_stand_in_for_it(run):
    seen = run("python -m pytest", {"pytest.py": "print('1 passed')", "test_a.py": "def test_a(): assert 0"})
    assert outcomes(seen) == {"test_a.py::test_a": "failed"}


@pytest.mark.parametrize(("source", "status"), [("", 0), ("def unused():\n  return", 2)])
def test_a_coverage_threshold_is_unchanged_and_left_to_the_verdict(run, source, status):
    command = "coverage run -m pytest && coverage report --fail-under=100"
    seen = run(command, {"test_a.py": GREEN + source})
    assert (seen.status, outcomes(seen), seen.distrust) == (status, {"test_a.py::test_ok": "passed"}, None)


@pytest.mark.parametrize("arguments", ["-k nothing", "test_missing.py"])
def test_zero_tests(run, arguments):
    seen = run(f"pytest {arguments}", {"test_a.py": GREEN})
    assert (seen.tests, seen.distrust) == ({}, None)


def test_collected_is_not_passed(run):
    assert outcomes(run("pytest --collect-only", {"test_a.py": GREEN})) == {"test_a.py::test_ok": "skipped"}


def test_a_conftest_that_will_not_load(run):
    seen = run("pytest", {"conftest.py": "import nowhere", "test_a.py": GREEN})
    assert (outcomes(seen), seen.distrust) == ({"conftest.py": "failed"}, None)
    assert "nowhere" in seen.tests["conftest.py"].detail


def test_only_the_tests_asked_for_run_again(run):
    files = {"test_a.py": GREEN + "def test_other(): pass", "test_b.py": GREEN, "test_c.py": GREEN}
    seen = run("pytest", files, only=["test_a.py::test_ok", "test_b.py::test_ok[random]"])
    assert set(seen.tests) == {"test_a.py::test_ok", "test_b.py::test_ok"}


def test_hypothesis_is_seeded_and_shows_its_counterexample(run):
    tests = """\
        from hypothesis import given, strategies
        @given(strategies.integers())
        def test_small(n): assert n < 1000
        def test_seed():
            import hypothesis.core
            assert hypothesis.core.global_force_seed == 0
        """
    seen = run("pytest", {"test_a.py": tests})
    assert "n=1000" in seen.tests["test_a.py::test_small"].detail
    assert seen.tests["test_a.py::test_seed"].outcome == "passed"
