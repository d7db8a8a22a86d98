import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from runner.request import Request
from runner.review.text import program
from tests.support.repos import commit, git, write
from tests.support.runs import COMMAND, FIX, replay_task, runner, runner_json

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_first_example_fails_then_passes_every_kind_of_check():
    status, result = runner_json("run", EXAMPLES / "refund", "--model", "replay")
    assert (status, result["first_attempt"], result["verdict"], result["cost_usd"]) == (0, "fail", "pass", 0)
    kinds = {check["kind"]: check["status"] for check in result["checks"]}
    assert kinds == dict.fromkeys(["tests", "types", "lint", "build", "acceptance"], "pass")
    assert [file["path"] for file in result["files"]] == ["src/shop/refunds.py"]
    assert Path(os.environ["RUNNER_HOME"]).stat().st_mode & 0o777 == 0o700


def test_with_no_key_the_error_gives_both_ways_forward(repo):
    done = runner("run", "Fix it", "--repo", repo)
    assert done.returncode == 2
    assert "ANTHROPIC_API_KEY" in done.stderr
    assert "replay" in done.stderr


def test_verify_judges_a_branch_a_patch_and_the_working_tree(repo, tmp_path):
    base = git(repo, "rev-parse", "HEAD")
    assert runner_json("verify", cwd=repo)[1]["verdict"] == "fail"
    git(repo, "checkout", "-b", "fix")
    commit(repo, {"answer.txt": "right\n"})
    write(tmp_path, {"fix.patch": git(repo, "diff", "main") + "\n"})
    git(repo, "checkout", "main")
    commit(repo, {"later.txt": ""})

    status, result = runner_json("verify", "--head", "fix", "--markdown", tmp_path / "v.md", cwd=repo)
    assert (status, result["base"]) == (0, base)
    assert "pass" in (tmp_path / "v.md").read_text().lower()
    assert runner_json("verify", "--patch", tmp_path / "fix.patch", cwd=repo)[0] == 0
    write(repo, {"answer.txt": "right\n", "untracked.txt": ""})
    status, result = runner_json("verify", cwd=repo)
    assert (status, [file["path"] for file in result["files"]]) == (0, ["answer.txt", "untracked.txt"])


def test_a_patch_without_prefixes_puts_its_files_where_they_were(repo, tmp_path):
    write(repo, {"answer.txt": "right\n", "docs/new.txt": "new\n"})
    git(repo, "add", "--all")
    git(repo, "diff", "--cached", "--no-prefix", f"--output={tmp_path}/fix.patch")
    status, result = runner_json("verify", "--patch", tmp_path / "fix.patch", cwd=repo)
    assert (status, [file["path"] for file in result["files"]]) == (0, ["answer.txt", "docs/new.txt"])


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--head", "nope"], "not a commit"),
        (["--patch", "runner.toml"], "does not apply"),
        (["a/b.md"], "path"),
    ],
)
def test_bad_input_exits_2_and_leaves_no_run(repo, tmp_path, monkeypatch, args, cause):
    monkeypatch.setenv("RUNNER_HOME", str(tmp_path / "home"))
    status, result = runner_json("verify", *args, cwd=repo)
    assert (status, result["stop"], result["attempts"]) == (2, "error", [])
    assert cause in result["reasons"][0]
    assert not list(tmp_path.glob("home/runs/*"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_saves_without_judging(repo, tmp_path, stop):
    task = replay_task(tmp_path / "task", FIX + "; print('fix' + 'ed')", "import time; time.sleep(600)")
    command = [*COMMAND, "run", task, "--repo", repo, "--model", "replay"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert any("fixed" in line for line in process.stdout)
        process.send_signal(stop)
        process.communicate()
    assert process.returncode == 130
    _, result = runner_json("show", "last")
    assert (result["stop"], result["verdict"], result["attempts"]) == ("interrupted", None, [])
    assert git(repo, "show", f"{result['branch']}:answer.txt") == "right"
    assert len(git(repo, "worktree", "list").splitlines()) == 1


def test_bad_usage_gives_json_too():
    status, result = runner_json("run", "Fix it", "--max-turns", "many")
    assert (status, result["verdict"], result["checks"]) == (2, "error", [])
    assert "--max-turns" in result["reasons"][0]


def test_so_does_an_interrupt_before_there_is_a_run(tmp_path):
    os.mkfifo(tmp_path / "task.md")
    with (
        subprocess.Popen([*COMMAND, "run", tmp_path, "--json"], stdout=subprocess.PIPE) as process,
        (tmp_path / "task.md").open("w"),
    ):
        process.send_signal(signal.SIGINT)
        result = json.load(process.stdout)
    assert (process.returncode, result["verdict"], result["stop"]) == (130, None, "interrupted")


def test_a_repo_may_be_named_from_home_where_no_shell_expands_it(repo, monkeypatch):
    monkeypatch.setenv("HOME", str(repo.parent))
    assert Request(repo="~/repo").repo == repo


def test_the_next_commands_can_be_typed_when_runner_is_on_no_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.argv", [".venv/bin/runner", "run"])
    assert program() == ".venv/bin/runner"


def test_an_agent_that_fills_its_disk_is_stopped_and_its_work_is_kept(repo, tmp_path):
    fill = "import time\nfor n in range(600): open(f'{n}.pyc', 'wb').write(b'x' * 2**20); time.sleep(0.02)"
    task = replay_task(tmp_path / "task", f"open('answer.txt', 'w').write('half')\n{fill}")
    env = os.environ | {"RUNNER_DISK": "8MiB"}
    status, result = runner_json("run", task, "--repo", repo, "--model", "replay", env=env)
    assert (status, result["stop"]) == (4, "error")
    assert "`disk` setting allows 8 MiB" in result["reasons"][0]
    assert git(repo, "show", f"{result['branch']}:answer.txt") == "half"
