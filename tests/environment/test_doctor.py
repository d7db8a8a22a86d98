import json
import subprocess
import sys

from tests.support.repos import make_repo

FILES = {
    "requirements-dev.txt": "ruff",
    "shop.py": "import os\n",
    "test_shop.py": "def test_green(): pass\n",
}


def doctor(repo, *options):
    words = [sys.executable, "-m", "runner", "doctor", "--repo", repo, "--sandbox", "bubblewrap", *options]
    return subprocess.run(words, capture_output=True, text=True)


def test_it_shows_each_baseline_and_a_configuration_that_gives_the_same(tmp_path):
    def statuses(report):
        return {check["name"]: (check["status"], check["command"]) for check in report["checks"]}

    repo = make_repo(tmp_path / "repo", FILES)
    done = doctor(repo, "--json")
    report = json.loads(done.stdout)
    assert done.returncode == 0
    assert statuses(report) == {
        "pytest": ("pass", "python -m pytest"),
        "ruff": ("inherited", "ruff check --no-fix ."),
        "types": ("absent", ""),
        "build": ("absent", ""),
    }
    (tmp_path / "runner.toml").write_text(report["runner_toml"])
    pasted = doctor(repo, "--json", "--config", tmp_path / "runner.toml")
    assert statuses(json.loads(pasted.stdout)) == statuses(report)
    assert "Installing" not in pasted.stderr


def test_a_failed_set_up_still_shows_what_was_detected(tmp_path):
    done = doctor(
        make_repo(tmp_path / "repo", {"Makefile": "test:\n\ttrue", "runner.toml": 'setup = ["ls gone"]'})
    )
    assert done.returncode == 4
    for part in ("from Makefile", "`ls gone`", "No such file", 'command = "make test"'):
        assert part in done.stdout
