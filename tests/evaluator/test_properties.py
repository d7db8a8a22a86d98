from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from runner.evaluator.rules.sides import Sides
from runner.evaluator.rules.verdict import decide
from runner.record.judgement import WORST_FIRST
from tests.evaluator.made import CRITERION, FIXED, LINT, TESTS, contract, edits, findings, judge, plain, suite

marks = st.text("....Fs ", min_size=5, max_size=5)
runs = st.one_of(st.tuples(marks, marks), st.tuples(marks, marks, marks, marks))
checks = st.sampled_from([TESTS, CRITERION])
rows = st.lists(
    st.tuples(st.sampled_from(["a.py", "b.py"]), st.integers(1, 9), st.sampled_from(["E1", "E2"])), max_size=5
)


def rank(*observed, **terms):
    return WORST_FIRST.index(judge(*observed, **terms).verdict)


@given(checks, runs, st.sampled_from("Fs "))
def test_breaking_a_test_never_improves_the_verdict_and_never_passes(check, run, fate):
    def with_one_more(outcome):
        sides = [suite(it + mark) for it, mark in zip(run, f".{outcome}{outcome}.", strict=False)]
        return rank(FIXED, Sides(check, *sides), edited=edits("tests/a.py"))

    assert with_one_more(fate) <= min(with_one_more("."), WORST_FIRST.index("review"))


@given(rows, rows, rows.filter(bool))
def test_a_new_finding_never_improves_the_verdict(base, judged, more):
    before, after = (
        rank(FIXED, Sides(LINT, findings(*base), findings(*it))) for it in (judged, judged + more)
    )
    assert after <= before


@given(rows, rows, st.integers(1, 99), st.booleans(), st.integers(0, 5))
def test_shifting_renaming_and_fixing_never_worsen_the_verdict(base, judged, shift, renames, fixed):
    names = {"a.py": "pkg/c.py"} if renames else {}
    moved = [(names.get(path, path), line + shift, rule) for path, line, rule in judged[fixed:]]
    before = rank(FIXED, Sides(LINT, findings(*base), findings(*judged)))
    assert rank(FIXED, Sides(LINT, findings(*base), findings(*moved)), edited=edits(renames=names)) >= before


@given(marks, marks)
def test_moving_a_test_file_never_worsens_the_verdict(base, judged):
    still = Sides(TESTS, suite(base), suite(judged))
    moved = replace(still, own=suite(judged, "tests/b.py"), unfixed=suite(base, "tests/b.py"))
    edited = edits("tests/a.py", "tests/b.py", renames={"tests/a.py": "tests/b.py"}, deleted={"tests/a.py"})
    assert rank(FIXED, moved, edited=edited) >= rank(FIXED, still)


missing = st.sampled_from(
    [
        plain(0),
        plain(0, distrust="no report"),
        plain(137, timed_out=True),
        plain(127, unavailable="not found"),
        suite(""),
        suite("", status=5),
        suite("", distrust="unfinished"),
    ]
)


@given(checks, marks.filter(lambda it: "." in it), missing, st.booleans(), st.booleans())
def test_missing_data_is_never_a_pass(check, base, nothing, is_own, needs_evidence):
    green = suite(base.replace("F", "."))
    sides = Sides(check, suite(base), green, nothing) if is_own else Sides(check, suite(base), nothing)
    assert judge(FIXED, sides, needs_evidence=needs_evidence).verdict != "pass"


def test_a_check_without_a_result_is_an_error():
    assert decide(contract([FIXED.check, LINT]), [FIXED], edits()).verdict == "error"
