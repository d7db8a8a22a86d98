import csv
import shutil
import subprocess

from tests.support.messages import MessagesServer
from tests.support.repos import commit, git, write
from tests.support.runs import COMMAND, FIX, runner, runner_json


def verdicts(found):
    return sorted((trial["task"], trial["verdict"]) for trial in found["trials"])


def test_a_broken_task_is_an_error_that_alone_is_tried_again(suite, tmp_path):
    write(suite, {"late/task.md": "---\nrepo: nowhere\n---\nGo", "README.md": "Not a task"})
    command = ("batch", suite, "--model", "replay", "--out", tmp_path / "out")
    status, first = runner_json(*command)
    assert (status, verdicts(first)) == (4, [("=bad", "fail"), ("good", "pass"), ("late", "error")])
    assert first["summary"]["overall"]["final"]["rate"] == 1 / 3

    shutil.copytree(suite / "good", suite / "late", dirs_exist_ok=True)
    shutil.copytree(suite / "good", suite / "newer")
    status, second = runner_json(*command)
    assert (status, verdicts(second)) == (0, [("=bad", "fail"), ("good", "pass"), ("late", "pass")])
    assert second["trials"][:2] == first["trials"][:2]

    rows = list(csv.DictReader((tmp_path / "out/trials.csv").read_text().splitlines()))
    assert [row["task"] for row in rows] == ["'=bad", "good", "late"]
    for row in rows:
        assert f'href="runs/{row["run_id"]}.html"' in (tmp_path / "out/report.html").read_text()
        assert (tmp_path / f"out/runs/{row['run_id']}.html").exists()


def test_a_killed_batch_resumes_with_each_trial_once_and_can_block_a_deploy(suite, repo, tmp_path):
    args = ["batch", suite, "--model", "oracle", "--model", "noop", "--repeat", "4", "--filter", "good"]
    args += ["--out", tmp_path / "out"]
    with subprocess.Popen([*COMMAND, *args], stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("2/8") for line in process.stderr)
        process.kill()
    _, found = runner_json(*args)
    assert verdicts(found) == [("good", "fail")] * 4 + [("good", "pass")] * 4
    assert len(git(repo, "branch", "--list", "runner/*").splitlines()) == 8
    assert len(git(repo, "worktree", "list").splitlines()) == 1

    oracle, noop = (f"{tmp_path}/out@{model}" for model in ("oracle", "noop"))
    status, compared = runner_json("compare", oracle, noop)
    assert (status, compared["worse"]) == (1, [{"task": "good", "a": [4, 4], "b": [0, 4]}])
    assert [runner("compare", noop, other).returncode for other in (oracle, noop)] == [0, 0]


def test_no_trial_starts_once_the_budget_is_spent(suite, monkeypatch):
    with MessagesServer([FIX]) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        status, found = runner_json("batch", suite, "--jobs", "1", "--budget", "0.00001")
    assert (status, len(found["trials"]), found["summary"]["not_run"]) == (0, 1, 1)


def test_what_preparing_spends_counts_towards_the_budget(repo, tmp_path, monkeypatch):
    commit(repo, {"bill.py": "", "runner.toml": 'setup = []\n[checks]\ntests = "python -m unittest"'})
    task = f"---\nrepo: {repo}\n---\nSplit a bill.\n## Examples\n- `split(4, 2)` -> `2`"
    write(tmp_path, {"tasks/a.md": task, "tasks/b.md": task})
    command = ("batch", tmp_path / "tasks", "--budget", "0.00001")
    with MessagesServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        assert "budget is spent" in runner(*command, "--prepare").stderr
        _, found = runner_json(*command)
    assert (found["trials"], found["summary"]["spent_usd"] > 0) == ([], True)


def test_a_missing_key_is_refused_before_any_trial(suite):
    done = runner("batch", suite)
    assert (done.returncode, "ANTHROPIC_API_KEY" in done.stderr) == (2, True)


def test_validate_names_the_task_whose_solution_fails(suite):
    status, found = runner_json("validate", suite)
    assert (status, found["invalid"]) == (1, ["=bad"])


def test_repeats_lead_with_how_many_passed(suite):
    done = runner("run", suite / "good", "--model", "replay", "--repeat", "2")
    assert (done.returncode, done.stdout[:14]) == (0, "2 of 2 passed.")
