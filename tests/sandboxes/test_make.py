"""The Makefile hands the user's words on as text."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
HOSTILE = '-Fix "it", it\'s $(shell touch ran) `touch ran` $$HOME ${A} #1; a=b \\\nsecond line\\'


@pytest.fixture
def make(tmp_path):
    """In a checkout where nothing needs installing, and `runner` prints its arguments."""
    shutil.copy(PROJECT / "Makefile", tmp_path)
    shutil.copytree(PROJECT / "scripts", tmp_path / "scripts")
    (tmp_path / "scripts/install.sh").write_text("#!/bin/sh\n")
    runner = tmp_path / ".venv/bin/runner"
    runner.parent.mkdir(parents=True)
    runner.write_text(f"#!{sys.executable}\nimport json, sys; print(json.dumps(sys.argv[1:]))")
    runner.chmod(0o755)
    return lambda *words: subprocess.run(["make", "-s", *words], cwd=tmp_path, capture_output=True, text=True)


def test_task_repo_and_model_are_never_expanded(make, tmp_path):
    done = make("run", f"TASK={HOSTILE}", f"REPO={HOSTILE}", f"MODEL={HOSTILE}")
    expected = ["run", "--no-default-repo", f"--repo={HOSTILE}", f"--model={HOSTILE}", "--", HOSTILE]
    assert json.loads(done.stdout) == expected
    assert not (tmp_path / "ran").exists()


def test_options_that_are_not_given_are_left_out(make):
    assert json.loads(make("batch", "SUITE=a b").stdout) == ["batch", "--", "a b"]


def test_without_a_task_it_says_how(make):
    done = make("run")
    assert done.returncode == 2
    assert "make run TASK=" in done.stderr


def test_the_pins_name_no_index_or_path():
    assert "/" not in "".join(
        line for line in (PROJECT / "requirements.txt").read_text().splitlines() if not line.startswith("#")
    )
