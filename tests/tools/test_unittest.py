def test_every_kind_of_result_is_read(run):
    seen = run(
        "python -m unittest discover --failfast -s tests -t .",
        {
            "tests/__init__.py": "",
            "tests/test_broken.py": "def (",
            "tests/test_dies.py": "import os; os._exit(0)",
            "tests/test_shop.py": """\
                import os, time, unittest
                class A(unittest.TestCase):
                    def test_1_red(self): self.assertEqual(3, 4)
                    def test_2_hang(self): time.sleep(99)
                    def test_3_exit(self): os._exit(0)
                    def test_4_ok(self): pass
                    @unittest.skip("later")
                    def test_5_skipped(self): pass
                    @unittest.expectedFailure
                    def test_6_expected(self): self.fail()
                    def test_7_parts(self):
                        for n in (1, 2):
                            with self.subTest(n=n):
                                self.assertEqual(n, 2)
                class B(unittest.TestCase):
                    @classmethod
                    def setUpClass(cls): raise OSError("no database")
                    def test_held_up(self): pass
                """,
        },
        per_test=1,
    )
    assert {test.removeprefix("tests/test_shop.py::"): case.outcome for test, case in seen.tests.items()} == {
        "tests/test_broken.py": "failed",
        "tests/test_dies.py": "failed",
        "A::test_1_red": "failed",
        "A::test_2_hang": "failed",
        "A::test_3_exit": "failed",
        "A::test_4_ok": "passed",
        "A::test_5_skipped": "skipped",
        "A::test_6_expected": "skipped",
        "A::test_7_parts": "failed",
        "B::test_held_up": "failed",
    }
    details = "\n".join(case.detail for case in seen.tests.values())
    for expected in ("tests/test_shop.py:3", "3 != 4", "(n=1)", "no database", "SyntaxError"):
        assert expected in details
    assert (seen.status, seen.distrust) == (1, None)


SCRIPT = """\
    import unittest, shop
    class A(unittest.TestCase):
        def test_total(self): self.assertEqual(shop.total, 4)
    if __name__ == "__main__":
        unittest.main()
    """


def test_a_script_that_runs_its_own_tests(run):
    seen = run("python test_a.py", {"test_a.py": SCRIPT, "shop.py": "total = 4"})
    assert {test: case.outcome for test, case in seen.tests.items()} == {"test_a.py::A::test_total": "passed"}
    assert (seen.status, seen.distrust) == (0, None)
    assert "Ran 1 test " in seen.output


def test_source_that_alters_the_framework_is_not_believed(run):
    source = (
        "import unittest; total = 3\nunittest.TestCase.run = lambda self, result: result.addSuccess(self)"
    )
    seen = run("python -m unittest", {"test_a.py": SCRIPT, "shop.py": source})
    assert "planted test" in seen.distrust


def test_zero_tests(run):
    seen = run("python -m unittest", {"shop.py": ""})
    assert (seen.tests, seen.distrust) == ({}, None)
