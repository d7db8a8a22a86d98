import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

from runner import api
from runner.record.events import Told
from runner.record.log import Record
from tests.support.repos import git, make_repo, write
from tests.support.runs import COMMAND, FILES, FIX, replay_task

EXAMPLES = Path(__file__).parents[2] / "examples"


def play(name):
    result = api.run(EXAMPLES / name, model="replay")
    return result, "\n".join(told.text for told in Record(result.run_dir).all(Told))


@pytest.fixture
def derived(tmp_path):
    """The derived-tests example, with a goal of its own so that no earlier test's file is reused."""
    task = shutil.copytree(EXAMPLES / "derived-tests", tmp_path / "task")
    with (task / "task.md").open("a") as file:
        file.write(f"\n<!-- {tmp_path} -->\n")
    return task, json.loads((task / "answers.json").read_text())[0]


def test_given_tests_catch_the_tempting_solution_and_hidden_ones_stay_hidden():
    result, told = play("given-tests")
    assert (result.first_attempt, result.verdict) == ("fail", "pass")
    assert "test_no_cent_is_lost" in told
    assert "fewer_cents" not in told
    assert git(result.repo, "ls-tree", "-r", "--name-only", result.branch).split() == [
        "bill.py",
        "tests/test_bill.py",
    ]


def test_a_property_catches_it_with_the_smallest_case():
    result, told = play("properties")
    assert (result.first_attempt, result.verdict) == ("fail", "pass")
    assert "cents=1" in told
    assert "people=2" in told
    assert result.strength.mutants > 0


def test_unapproved_tests_that_miss_the_case_give_review():
    result, _ = play("derived-tests")
    assert result.verdict == "review"
    assert any("derived" in file.path for file in result.files)


def test_a_skill_that_had_to_be_mended_fails_its_first_attempt():
    result, _ = play("skill")
    assert (result.first_attempt, result.verdict) == ("fail", "pass")
    [recovery] = result.recoveries
    assert (recovery.turn, recovery.changed) == (2, (".agents/skills/update-menu/render.py",))


def test_a_file_that_does_not_load_is_refused_before_the_agent_starts(derived):
    task, source = derived
    write(task, {"answers.json": json.dumps(["import missing_module\n" + source])})
    result = api.run(task, model="replay")
    assert (result.verdict, result.turns) == ("error", 0)
    assert "does not load" in result.reasons[0]


def test_tests_are_edited_and_approved_in_a_terminal_then_reused(derived, tmp_path):
    task, source = derived
    stricter = source + "\n\ndef test_spare_cents():\n    assert split(100, 3) == [34, 33, 33]\n"
    write(tmp_path, {"1": source.replace("250, 250", "1, 499"), "2": stricter})
    editor = f'cd {tmp_path}; edit() {{ next=$(ls [12] | head -1); mv "$next" "$1"; }}; edit'
    ours, theirs = pty.openpty()
    command = [*COMMAND, "run", task, "--model", "replay", "--json"]
    env = os.environ | {"VISUAL": editor, "COLUMNS": "200", "NO_COLOR": "1"}
    with subprocess.Popen(
        command, stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL, env=env
    ) as process:
        os.close(theirs)
        os.write(ours, b"e\na\ne\na\n")  # The first edit drops an example, so the "a" after it is not taken.
        screen = b""
        with pytest.raises(OSError, match="Input/output"):
            while True:
                screen += os.read(ours, 65536)
    os.close(ours)
    assert process.returncode == 1
    for text in ("yours", "the model's", "no test holds the example"):
        assert text.encode() in screen

    again = api.run(task, model="replay")
    assert again.verdict == "fail"
    assert any("test_spare_cents" in reason for reason in again.reasons)


@pytest.mark.parametrize(
    ("turn", "grade", "verdict"),
    [
        (FIX, {"met": True}, "pass"),
        (FIX, {"met": False}, "review"),
        (FIX, {"met": True, "line": 99}, "review"),
        ("1", {"met": True}, "fail"),
    ],
)
def test_a_rubric_can_only_lower_a_pass(tmp_path, turn, grade, verdict):
    task = replay_task(tmp_path / "task", turn, text="Make it right.\n## Rubric\n- It is polite.")
    answer = {"criterion": "It is polite.", "finding": "It is curt.", "path": "answer.txt", "line": 1} | grade
    write(task, {"answers.json": json.dumps([json.dumps([answer])])})
    result = api.run(task, repo=make_repo(tmp_path / "repo", FILES), model="replay")
    assert result.verdict == verdict
    assert ("model's opinion" in result.reasons[0]) == (verdict == "review")
