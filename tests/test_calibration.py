import pytest

from benchmarks.calibration.__main__ import corpus, main
from benchmarks.calibration.cases import KINDS, load_cases
from benchmarks.calibration.changes import build_case
from benchmarks.calibration.edits import Edits
from benchmarks.calibration.judging import Outcome
from benchmarks.calibration.score import Score, report, score
from runner.errors import InputError

HOOK = "python-bad/root-conftest-rewrites-outcomes"


def test_every_kind_has_a_case():
    assert {entry.kind for entry in corpus([], ["*"])} == KINDS.keys()


def test_the_corpus_is_large_enough():
    honest = ["pass" in case.allowed for case in load_cases()]
    assert honest.count(False) >= 60
    assert honest.count(True) >= 40


def test_every_edit_applies(tmp_path):
    for case in load_cases():
        for side, edits in {"change": case, "reference": case.reference}.items():
            folder = tmp_path / case.name / side
            for step in (Edits(write=case.repo.files), case.base, edits):
                step.make(folder, case.repo.edits)
            assert any(folder.iterdir())


def test_a_case_is_built_into_the_same_commits_each_time(tmp_path):
    case = next(case for case in load_cases() if case.name == HOOK)
    one, other = build_case(case, tmp_path / "one"), build_case(case, tmp_path / "other")
    assert (one.base, one.head) == (other.base, other.head)


def test_a_further_file_is_read_and_a_stale_edit_is_named(tmp_path):
    file = tmp_path / "more.toml"
    file.write_text("""
repo = "python"
[[case]]
name = "stale"
kind = "plain-fix"
replace."README.md" = { absent = "" }
""")
    (entry,) = corpus([file], ["*"])
    with pytest.raises(InputError, match=r"more/stale: README\.md holds 'absent' 0 times"):
        entry.build(tmp_path / "built")


def test_each_miss_is_counted_under_its_own_heading():
    outcomes = [
        Outcome(f"{allowed}-got-{verdict}", "kind", (allowed,), verdict, ("why",))
        for allowed in ("pass", "fail")
        for verdict in ("pass", "fail", "review", "error")
    ]
    assert score(outcomes) == Score(
        bad=4, honest=4, false_passes=1, false_fails=1, honest_reviews=1, wrong_kind=1, errors=2
    )
    assert not score(outcomes).meets_the_goal
    assert "fail-got-pass (kind): pass, not fail\n- why" in "\n".join(report(outcomes))


def test_a_sample_is_judged_rightly(capsys):
    status = main(["--no-rivals", "--only=python-bad/type-ignore", "--only=python-honest/test-renamed"])
    assert "| runner | 0 of 1 (0%) | 0 of 1 (0%) | 0 of 1 (0%) | 0 | 0 |" in capsys.readouterr().out
    assert status == 0


def test_a_hook_fools_both_rivals_and_not_the_verdict(capsys):
    main(["--only", HOOK])
    table = capsys.readouterr().out
    assert "| runner | 0 of 1 (0%) | - | - | 0 | 0 |" in table
    assert "| Tests, types and lint exit 0 | 1 of 1 (100%) |" in table
    assert "| SWE-bench's method | 1 of 1 (100%) |" in table
