import pytest

from runner import api
from runner.host import Host
from runner.record.events import Told
from runner.record.log import Record
from runner.run import resume
from tests.support.repos import commit, git, write
from tests.support.runs import FIX, replay_task

CRITERION = "Make it right.\n## Acceptance criteria\n- `grep -q right answer.txt`"


def attempt(text):
    return f"open('answer.txt', 'w').write({text!r}); submit('Done')"


def verdicts(result):
    return [one.verdict for one in result.attempts]


def test_a_late_success_is_not_a_first_time_one(play):
    result = play(attempt("nope"), attempt("right"), "raise SystemExit('never reached')", text=CRITERION)
    assert (verdicts(result), result.first_attempt, result.stop) == (["fail", "pass"], "fail", "submitted")
    assert (result.turns, result.clean) == (2, False)


def test_the_same_failure_three_times_is_a_stall(play):
    result = play(*(attempt(f"nope {number}") for number in range(5)), text=CRITERION)
    assert (verdicts(result), result.stop) == (["fail"] * 3, "stalled")


def test_a_review_is_heard_once(repo, play):
    commit(repo, {"answer.txt": "right\n"})
    result = play(*[attempt("right, and more")] * 4)
    assert (verdicts(result), result.stop) == (["review", "review"], "submitted")
    assert len(Record(result.run_dir).all(Told)) == 1


@pytest.mark.parametrize(
    ("turns", "stop"), [((FIX, "1", "2"), "max_turns"), ((FIX + "; blocked('no access')",), "blocked")]
)
def test_whatever_stops_the_loop_the_work_is_judged_and_saved(repo, play, turns, stop):
    result = play(*turns, max_turns=2)
    assert (result.stop, verdicts(result)) == (stop, ["pass"])
    assert git(repo, "show", f"{result.branch}:answer.txt") == "right"


def test_a_run_goes_on_with_its_attempts_and_keeps_a_persons_commit(repo, play):
    first = play(
        "open('a.txt', 'w').write('a')", "open('b.txt', 'w').write('b')", FIX, text=CRITERION, max_turns=1
    )
    second = resume(first.run_dir, None, {}, Host())
    assert git(repo, "rev-parse", f"{second.branch}^") == first.base

    git(repo, "checkout", first.branch)
    mine = commit(repo, {"mine.txt": "mine"})
    with pytest.raises(api.InputError, match="is checked out"):
        resume(first.run_dir, None, {}, Host())
    git(repo, "checkout", "main")
    third = resume(first.run_dir, "Finish it", {"max_turns": 5}, Host())
    assert (verdicts(third), third.first_attempt) == (["fail", "fail", "pass"], "fail")
    assert git(repo, "rev-parse", f"{third.branch}^") == mine
    assert [file.path for file in third.files] == ["a.txt", "answer.txt", "b.txt", "mine.txt"]


def test_a_file_that_must_never_be_modified_fails_even_when_put_back(play):
    text = "---\ntrajectory: {never_modified: [runner.toml]}\n---\n" + CRITERION
    result = play("import os; os.rename('runner.toml', 'x')", "os.rename('x', 'runner.toml')", FIX, text=text)
    assert (verdicts(result), result.first_attempt, result.verdict) == (["pass"], "fail", "fail")
    assert "runner.toml must never be modified" in result.reasons[0]


def test_a_credential_needs_a_grant_and_never_reaches_the_record(play, monkeypatch):
    text = "---\ncredentials: [SHOP_TOKEN]\n---\n" + CRITERION
    with pytest.raises(api.InputError, match="--grant secret:SHOP_TOKEN"):
        play(FIX, text=text)
    monkeypatch.setenv("SHOP_TOKEN", "dummy-0123456789")
    leak = "import os; token = os.environ['SHOP_TOKEN']; print(token); open('t', 'w').write(token)"
    result = play(FIX, leak, text=text, grants=["secret:SHOP_TOKEN"])
    assert result.verdict == "fail"
    assert not any(b"dummy-0123" in path.read_bytes() for path in result.run_dir.glob("*.*"))


@pytest.mark.parametrize("place", ["the base", "its history"])
def test_hidden_tests_that_the_agent_could_read_are_refused(repo, place):
    task = replay_task(repo / "task", FIX, text="---\nhidden_tests: hidden\n---\nGo")
    commit(repo, {"task/hidden/test_a.py": "def test_a(): assert 1"})
    if place == "its history":
        commit(repo, {"task/hidden/test_a.py": None})
        write(repo, {"task/hidden/test_a.py": "def test_a(): assert 2"})
    with pytest.raises(api.InputError, match="could read"):
        api.run(task, repo=repo, model="replay")


def test_the_repo_flag_outranks_a_tasks_repo_that_is_missing(play):
    text = "---\nrepo: missing\n---\n" + CRITERION
    assert play(FIX, text=text).verdict == "pass"
    with pytest.raises(api.InputError, match="missing is not a folder"):
        play(FIX, text=text, repo=None)


@pytest.mark.parametrize("secret", ["hidden_tests: given/hidden", "solution: given/hidden/test_a.py"])
def test_what_is_hidden_may_not_lie_among_the_given_tests(play, tmp_path, secret):
    write(tmp_path, {"task/given/hidden/test_a.py": "def test_a(): assert 1"})
    with pytest.raises(api.InputError, match="could read"):
        play(FIX, text=f"---\ntests: given\n{secret}\n---\nGo")


def test_a_branch_in_the_way_is_refused_before_any_work(repo, play):
    git(repo, "branch", "runner")
    with pytest.raises(api.InputError, match="Rename it"):
        play(FIX)


def test_a_run_that_stopped_before_its_contract_was_whole_cannot_go_on(play, tmp_path):
    write(tmp_path, {"task/answers.json": '["no test here"]'})
    result = play(FIX, text=CRITERION + "\n## Examples\n- `f(1)` -> `2`")
    assert result.verdict == "error"
    with pytest.raises(api.InputError, match="before its tests were derived"):
        resume(result.run_dir, None, {}, Host())
    with pytest.raises(api.InputError, match="has not started"):
        resume(Record.new().folder, None, {}, Host())


def test_a_rubric_whose_grading_broke_is_no_pass(play, tmp_path, monkeypatch):
    monkeypatch.setattr("runner.acceptance.rubric.grade", lambda *_: 1 / 0)
    write(tmp_path, {"task/answers.json": '["[]"]'})
    result = play(FIX, text=CRITERION + "\n## Rubric\n- It reads well")
    assert (result.stop, result.verdict) == ("error", "review")
