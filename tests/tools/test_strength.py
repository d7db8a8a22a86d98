import ast
import subprocess
from textwrap import dedent

import pytest

from runner.evaluator.strength import javascript, python
from runner.evaluator.strength.measure import measure
from runner.evaluator.strength.mutants import faults, spread
from runner.record.judgement import Strength
from runner.task.contract import Check, Contract, Limits, Overlay

BEFORE = "def unchanged():\n    return 0\n"
SHOP = (
    BEFORE
    + '''\
def price(count):
    """Cheaper from ten on."""
    if count >= 10:
        return count * 4
    elif count < 0:
        raise ValueError(
            count
        )
    return 5
'''
)
TESTS = "from shop import price\ndef test_price(): assert (price(1), price(20)) == (5, 80)\n"
HIDDEN = "import pytest, shop\ndef test_negative(): pytest.raises(ValueError, shop.price, -1)\n"


@pytest.fixture
def strength(project):
    store, base, environment = project

    def laid(tree, files):
        return store.compose(tree, {path: store.blob(text.encode()) for path, text in files.items()})

    def strength(files, command="pytest", environment=environment, mutation=False):
        start = laid(store.tree(base), {"shop.py": BEFORE})
        contract = Contract(
            title="",
            goal="",
            repo=store.repo.root,
            base=base,
            start=start.id,
            checks=(Check(name="tests", kind="tests", command=command),),
            overlays=(Overlay(author="hidden", tree=laid(None, {"test_hidden.py": HIDDEN}).id),),
            limits=Limits(turns=1, cost_usd=1, seconds=1, action_seconds=1, stalled_attempts=1),
        )
        return measure(environment, store, contract, laid(start, files), coverage=True, mutation=mutation)

    return strength


def test_untested_lines_and_survivors_owe_nothing_to_hidden_tests(strength):
    found = strength({"shop.py": SHOP, "test_a.py": TESTS, "broken.py": "def ("}, mutation=True)
    assert (found.untested, found.unmeasured) == ({"shop.py": (8, 9)}, ("broken.py",))
    assert found.mutants == 9
    assert [(mutant.line, mutant.after) for mutant in found.survivors] == [
        (5, "count > 10"),
        (5, "11"),
        (7, "count <= 0"),
        (7, "1"),
        (8, "pass"),
    ]


def test_a_run_that_breaks_off_measures_nothing(strength):
    found = strength({"shop.py": SHOP, "conftest.py": "import os; os._exit(0)"})
    assert (found.untested, found.unmeasured) == (None, ("shop.py",))


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"test_a.py": TESTS, "README.md": "New."}, "pytest"),
        ({"shop.py": BEFORE + "# A comment.\n"}, "pytest"),
        ({"shop.py": SHOP}, "./check.sh"),
    ],
)
def test_with_nothing_to_measure_no_sandbox_starts(strength, files, command):
    assert strength(files, command, environment=None, mutation=True) == Strength()


def test_marked_python_keeps_its_docstring_and_future_imports():
    source = b'"""Doc."""\nfrom __future__ import annotations\nif __name__ == "__main__":\n    x = 1\ny = 2\n'
    marked = python.marked("a.py", source, range(9), "f")
    assert list(marked.lines.values()) == [(5,)]
    assert compile(marked.source, "a.py", "exec").co_consts[0] == "Doc."


def test_each_mutant_is_one_valid_change_outside_annotations():
    source = b"def f(a: Literal[1], b=2):\n    a.n += -b\n    if a:\n        return f'{b + 1}' or True\n"
    module = python.parse(source)
    found = [fault for it in python.statements(module, range(9)) for fault in faults("a.py", module, it)]
    sources = {fault.source() for fault in found}
    assert len(sources) == len(found) == 9
    assert all(b"Literal[1]" in mutant and ast.parse(mutant) for mutant in sources)
    assert ast.dump(module) == ast.dump(ast.parse(source))


def test_mutants_are_taken_from_the_whole_change():
    assert spread(range(100), 4) == [0, 25, 50, 75]


def test_marked_javascript_does_the_same_and_says_what_ran():
    source = dedent("""\
        #!/usr/bin/env node
        "use strict"
        function sign(n) {
          if (n < 0) return -1
          else if (n === 0)
            return 0
          outer: for (let i = 0; i < 1; i++) continue outer
          switch (n) { case 1: break
            default: throw Error("big") }
          return (() => this === undefined)() ? 1 : NaN
        }
        console.log(sign(-2), sign(1))
        """)
    marked = javascript.marked("a.js", source.encode(), range(99), "f")
    note = "const ran = []; process._runnerRan = (mark) => ran.push(mark)"
    script = f"{note}; require('vm').runInThisContext(process.argv[1]); console.log(...ran)"
    printed, ran = subprocess.check_output(["node", "-e", script, marked.source], text=True).splitlines()
    assert printed == "-1 1"
    assert [lines for mark, lines in marked.lines.items() if mark not in ran.split()] == [(6,), (9,)]
