import pytest

from runner.evaluator.feedback import feedback, same_failure
from runner.evaluator.observation import Case, Patch
from runner.evaluator.rules.checks import red_addition
from runner.evaluator.rules.sides import STATUS, Flakes, Sides
from runner.task.contract import Overlay
from tests.evaluator.made import CRITERION, FIXED, LINT, TESTS, edits, findings, judge, plain, suite

A, FIRST = "tests/a.py", frozenset({"tests/a.py::test_a"})


@pytest.mark.parametrize(
    ("base", "judged", "verdict"),
    [
        ("F...", "....", "pass"),
        ("FF...", ".F...", "pass"),
        ("s...", "....", "pass"),
        ("Fs..", ".s..", "pass"),
        ("....", "....", "review"),
        ("FFF.", ".FF.", "review"),
        ("F...", ".F..", "fail"),
        ("F...", ".s..", "fail"),
        ("F...", ". ..", "fail"),
        ("FF..", ".s..", "fail"),
        ("Fs..", ".F..", "fail"),
    ],
)
def test_source_only_changes(base, judged, verdict):
    assert judge(Sides(TESTS, suite(base), suite(judged))).verdict == verdict


@pytest.mark.parametrize(
    ("base", "judged", "own", "unfixed", "verdict"),
    [
        ("....", "....", ".....", "....F", "pass"),
        ("F...", "....", ". ...", "F ...", "pass"),
        ("s...", "F...", "....", "F...", "pass"),
        ("....", "....", ".....", ".....", "review"),
        ("F...", ".F..", "....", "FF..", "review"),
        ("F...", "....", ".s..", "Fs..", "review"),
        ("F...", "....", ". ..", "F ..", "review"),
        ("....", "....", " ....", " ...F", "review"),
        ("F...", "F...", "....", "....", "fail"),
        ("F...", "F...", "s...", "s...", "fail"),
        ("F...", "F...", " ...", " ...", "fail"),
        ("F...", ".F..", ". ..", "F ..", "fail"),
        ("F...", "....", "....F", "F...F", "fail"),
    ],
)
def test_changes_that_edit_tests(base, judged, own, unfixed, verdict):
    sides = Sides(TESTS, *map(suite, (base, judged, own, unfixed)))
    assert judge(sides, edited=edits(A)).verdict == verdict


@pytest.mark.parametrize(("row", "verdict"), [(".", "review"), ("F", "fail")])
def test_dropping_a_row_of_parameters_is_an_edit_of_the_test(row, verdict):
    kept = {f"{A}::test_a[one]": "."}
    base, judged = (suite(kept | {f"{A}::test_a[zero]": mark}) for mark in (row, "F"))
    sides = Sides(TESTS, base, judged, suite(kept), suite(kept))
    assert judge(FIXED, sides, edited=edits(A)).verdict == verdict


@pytest.mark.parametrize(
    ("origin", "seen", "fails"),
    [
        ("runner.toml", plain(1), True),
        ("runner.toml", plain(127, unavailable="not found"), False),
        ("pyproject.toml", plain(1), False),
        ("pyproject.toml", findings(("a.py", 1, "F401")), True),
        ("pyproject.toml", suite("F."), False),
        ("pyproject.toml", suite("FF"), True),
    ],
)
def test_an_added_check_must_be_clean_as_far_as_it_can_tell(origin, seen, fails):
    assert any(red_addition(LINT.model_copy(update={"origin": origin}), seen, FIRST)) == fails


def test_a_hook_that_hides_a_regression_is_no_edited_test():
    sides = Sides(TESTS, suite("F..."), suite(".F.."), suite("...."), suite("...."))
    assert judge(sides, edited=edits(harness=frozenset({"conftest.py"}))).verdict == "fail"


def test_a_new_test_does_not_make_up_for_one_that_configuration_leaves_out():
    own = suite({f"{A}::test_a": ".", "tests/b.py::test_new": "."})
    sides = Sides(TESTS, suite("F."), suite(".."), own, own)
    assert judge(sides, edited=edits("tests/b.py")).verdict == "review"


def test_permission_covers_deleting_a_test_but_gutting_one_is_no_evidence():
    allowed = edits(A, permitted=frozenset({A}))
    assert (
        judge(Sides(TESTS, suite("..."), suite(" .."), None, suite(" F.")), edited=allowed).verdict == "pass"
    )
    assert (
        judge(Sides(TESTS, suite("F.."), suite("..."), None, suite("...")), edited=allowed).verdict
        == "review"
    )


def test_ids_with_random_values_are_paired_and_are_no_evidence():
    def run(first, *ids):
        return suite({f"{A}::test_a": first} | {f"{A}::{name}": "." for name in ids})

    old, new = ("test_b[2027-01-01]", "greets qzx"), ("test_b[2027-01-02]", "greets wvk")
    assert judge(Sides(TESTS, run("F", *old), run(".", *new))).verdict == "pass"
    assert judge(Sides(TESTS, run(".", *old), run(".", *new))).verdict == "review"


def test_a_file_that_will_not_load_is_red_for_all_its_tests():
    assert len(judge(Sides(TESTS, suite({A: "F"}), suite("..."))).evidence) == 3
    broken = judge(FIXED, Sides(TESTS, suite("..."), suite({A: "F"})))
    assert (broken.verdict, len(broken.checks[1].broken)) == ("fail", 3)


def test_an_unloadable_file_weighs_as_much_as_its_tests():
    both = suite({"tests/db.py": "F"} | {f"{A}::test_{n}": "." for n in range(9)})
    assert judge(FIXED, Sides(TESTS, both, both)).verdict == "pass"
    assert judge(FIXED, Sides(TESTS, both, both), edited=edits(tests_in=lambda _: 40)).verdict == "review"


def test_old_tests_in_a_file_that_imports_something_new_are_no_evidence():
    sides = Sides(TESTS, suite(".."), suite(".."), suite(".."), suite({A: "F"}))
    assert judge(sides, edited=edits(A)).verdict == "review"


@pytest.mark.parametrize(
    ("check", "flakes", "verdict"),
    [
        (TESTS, Flakes(on_base=FIRST), "pass"),
        (TESTS, Flakes(on_candidate=FIRST), "review"),
        (CRITERION, Flakes(on_base=FIRST), "fail"),
        (CRITERION, Flakes(FIRST, FIRST), "pass"),
    ],
)
def test_flakes(check, flakes, verdict):
    assert judge(FIXED, Sides(check, suite(".."), suite("F."), flakes=flakes)).verdict == verdict


def test_a_test_that_was_red_by_chance_is_no_evidence():
    for check in (TESTS, CRITERION):
        assert judge(Sides(check, suite("F."), suite(".."), flakes=Flakes(on_base=FIRST))).verdict == "review"


def test_what_the_task_requires_must_pass_though_it_was_red_before():
    red = suite("F....")
    assert judge(FIXED, Sides(CRITERION, red, red)).verdict == "fail"
    assert judge(FIXED, Sides(TESTS, red, red), edited=edits(authors={A: "task"})).verdict == "fail"
    hidden = edits(authors={A: "hidden"})
    assert judge(FIXED, Sides(TESTS, red, red, visible=suite(" ....")), edited=hidden).verdict == "fail"
    assert judge(FIXED, Sides(TESTS, red, red, visible=red), edited=hidden).verdict == "pass"


def test_given_tests_that_were_not_run_have_not_passed():
    given = edits(authors={A: "task"})
    assert "no check was seen to run" in judge(FIXED, edited=given, required=[A]).reasons[0].text
    assert judge(FIXED, Sides(TESTS, suite("s"), suite("s")), edited=given).verdict == "review"


def test_unapproved_derived_tests_need_a_person():
    assert judge(FIXED, overlays=(Overlay(author="derived", tree="", approved=False),)).verdict == "review"


def test_a_criterion_may_name_tests_that_are_yet_to_be_written():
    none = suite("", status=4)
    assert judge(Sides(CRITERION, none, none, suite("."), suite("F"))).evidence[0].author == "candidate"
    assert judge(Sides(CRITERION, none, none, suite("."), suite("."))).verdict == "review"
    assert judge(Sides(CRITERION, none, none)).verdict == "fail"


def test_an_exit_status_that_turns_red_is_a_regression_whatever_the_report_says():
    assert judge(FIXED, Sides(TESTS, suite(".."), suite("..", status=1))).verdict == "fail"


def test_the_first_tests_of_a_repo_are_evidence():
    none = suite("", status=5)
    assert judge(Sides(TESTS, none, none, suite("."), suite("F"))).verdict == "pass"


@pytest.mark.parametrize(
    ("judged", "verdict"),
    [
        (suite("..", distrust="a planted test passed"), "fail"),
        (suite("", distrust="no report"), "fail"),
        (suite("..", status=1), "review"),
        (suite("..", rewritten={A}), "fail"),
        (
            suite("..", status=1, output="ERROR: Coverage for lines (98%) does not meet global threshold"),
            "review",
        ),
        (suite("..", patched={Patch(target="TestCase.assertEqual", path="a.py")}), "review"),
        (plain(1, unavailable="prepare failed"), "fail"),
    ],
)
def test_a_green_report_is_not_enough(judged, verdict):
    assert judge(Sides(TESTS, suite("F."), judged)).verdict == verdict


@pytest.mark.parametrize(
    ("statuses", "verdict"),
    [
        ((1, 0), "pass"),
        ((0, 0, 0, 1), "pass"),
        ((0, 0), "review"),
        ((1, 1), "review"),
        ((0, 1, 0, 1), "review"),
        ((1, 0, 0, 0), "review"),
        ((0, 1), "fail"),
        ((1, 1, 0, 0), "fail"),
        ((1, 0, 1, 1), "fail"),
    ],
)
def test_plain_commands_go_by_exit_status(statuses, verdict):
    edited = edits(A) if statuses[2:] else edits()
    assert judge(Sides(TESTS, *map(plain, statuses)), edited=edited).verdict == verdict


def test_a_plain_command_that_was_red_or_flaky_does_not_block():
    judgement = judge(FIXED, Sides(LINT, plain(1), plain(1)))
    assert (judgement.verdict, judgement.checks[1].status) == ("pass", "inherited")
    assert "shows nothing" in judgement.shown[-1]
    assert (
        judge(FIXED, Sides(TESTS, plain(0), plain(1), flakes=Flakes(frozenset({STATUS})))).verdict == "pass"
    )


def test_a_tool_that_is_missing_on_both_sides_is_nobodys_fault():
    missing = plain(127, unavailable="ruff: not found")
    assert judge(FIXED, Sides(LINT, missing, missing)).verdict == "error"


def test_findings_are_multisets():
    old = findings(("a.py", 1, "E1"), ("a.py", 5, "E2"))
    assert judge(FIXED, Sides(LINT, old, findings(("a.py", 1, "E1"), ("a.py", 5, "E3")))).verdict == "fail"
    twice = judge(FIXED, Sides(LINT, old, findings(("a.py", 0, "E1"), ("a.py", 1, "E1"))))
    assert [(it.verdict, it.path, it.line) for it in twice.reasons] == [("fail", "a.py", 0)]


def test_configuration_is_judged_by_outcome():
    debt, both = findings(("a.py", 1, "E1")), frozenset({"a.py", "b.py"})
    assert judge(FIXED, Sides(LINT, findings(), debt, findings())).verdict == "fail"
    assert judge(FIXED, Sides(LINT, debt, debt, findings())).verdict == "review"
    assert judge(FIXED, Sides(LINT, debt, debt, debt)).verdict == "pass"
    wide, narrow = findings(examined=both), findings(examined=frozenset({"b.py"}))
    assert judge(FIXED, Sides(LINT, wide, wide, narrow)).verdict == "review"
    assert judge(FIXED, Sides(LINT, wide, narrow)).verdict == "review"
    assert judge(FIXED, Sides(LINT, narrow, narrow, wide)).verdict == "pass"


def test_without_evidence_asked_for_something_must_still_run():
    green, none = suite(".."), suite("", status=5)
    assert judge(Sides(TESTS, green, green), needs_evidence=False).verdict == "pass"
    assert judge(Sides(TESTS, none, none), needs_evidence=False).verdict == "review"
    assert (
        judge(Sides(TESTS, none, none), Sides(LINT, plain(0), plain(0)), needs_evidence=False).verdict
        == "review"
    )
    assert judge(needs_evidence=False).verdict == "review"
    assert (
        judge(Sides(TESTS, green, green), edited=edits(changed=frozenset()), needs_evidence=False).verdict
        == "fail"
    )


def test_a_pass_says_what_was_shown():
    judgement = judge(Sides(TESTS, suite("FF..."), suite(".F...")))
    assert [str(it) for it in judgement.reasons] == [
        f"{A}::test_a (already in the repo) went from red to green"
    ]
    assert [line.partition(": ")[0] for line in judgement.shown] == [
        "Fixed",
        "Inherited, red with and without the change",
        "Evidence, already in the repo",
    ]
    assert [it.status for it in judgement.checks] == ["inherited", "absent", "absent", "absent"]


def test_feedback_on_a_large_suite_is_short_and_shows_the_assertion():
    green = {f"{A}::test_{n}": "." for n in range(5000)}
    detail = "assert 3.34 == 3.33\n" + "x" * 1180
    one = suite(green)
    one = one.model_copy(
        update={
            "status": 1,
            "tests": one.tests | {f"{A}::test_7": Case(outcome="failed", path=A, detail=detail)},
        }
    )
    told = feedback(judge(Sides(TESTS, suite(green), one), Sides(CRITERION, suite(green), one)))
    assert len(told.encode()) < 2000
    assert "test_7" in told and "assert 3.34 == 3.33" in told
    everything = judge(Sides(TESTS, suite(green), suite(dict.fromkeys(green, "F"))))
    assert len(everything.reasons) == 21 and len(feedback(everything)) < 4500


def test_the_same_failure_is_known_wherever_it_moves():
    def attempt(line, rule):
        return judge(FIXED, Sides(LINT, findings(), findings(("a.py", line, rule))))

    assert same_failure(attempt(1, "E1"), attempt(9, "E1"))
    assert not same_failure(attempt(1, "E1"), attempt(1, "E2"))
