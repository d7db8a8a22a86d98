import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from runner.cli import branches, review, watch
from runner.errors import InputError
from runner.record.atif import atif
from runner.record.judgement import Mutant, Strength
from runner.record.log import Record
from runner.review.exports import junit, markdown
from runner.review.live import live_view
from runner.review.parts import parts
from runner.review.patches import read_patch
from runner.review.report import report_page
from runner.review.stored import StoredRun
from runner.review.summary import print_summary
from tests.review.runs import FIX, PASS, SOURCE, Play, judged, make_run, on_a_terminal, printed_json, runner
from tests.support.repos import commit, git, make_repo

EVERY_VIEW = """
from runner.cli import review
from runner.review.live import live_view
from runner.review.stored import StoredRun
from runner.review.summary import print_summary
run = StoredRun.named("last")
with live_view(stderr=False) as view:
    for event in run.record.events:
        view(event)
print_summary(run.result)
review.list_runs()
review.show("last")
review.show("last", turn=1)
"""
COLOUR = r"\x1b\[[\d;]*m"


def listed(capsys, **filters):
    review.list_runs(as_json=True, **filters)
    return {row["run_id"]: row for row in printed_json(capsys)}


def test_the_live_view_gives_the_terms_then_each_action_and_the_cost_so_far(repo, capsys):
    with live_view(stderr=True) as view:
        plays = (
            Play("look()", "\n".join(map(str, range(500)))),
            Play(files=FIX, judgement=judged("fail", "red")),
        )
        make_run(repo, *plays, listener=view, grants=("network",))
    out, shown = capsys.readouterr()
    assert out == ""
    for words in ("replay (scripted", "docker", "500 turns, $5.00, 1h", "network", "› look()", "│ 499"):
        assert words in shown
    assert "492 more lines" in shown
    assert shown.count("look()") == 1
    assert "$0.02 so far" in shown
    assert "attempt  fail\n  • red" in shown


@pytest.mark.parametrize(("keys", "answer"), [(b"y\n", True), (b"\n", False), (b"\x04", False)])
def test_a_question_takes_only_a_yes(keys, answer):
    code = "from runner.review.live import *\nwith live_view(stderr=False) as v: print('got', v.ask('Go?'))"
    assert f"got {answer}" in on_a_terminal(["-c", code], keys)


def test_the_summary_says_how_much_a_green_is_worth(repo, capsys):
    mutant = Mutant(path="shop.py", line=2, before="a < b", after="a <= b")
    run = make_run(
        repo, strength=Strength(untested={"shop.py": (2, 3, 4, 9)}, survivors=(mutant,), mutants=4)
    )
    print_summary(run.result)
    out = capsys.readouterr().out
    assert out.split()[0] == "PASS"
    for words in ("shop.py: 2-4, 9", "would not notice this", "3 of 4 mutants", f"runner apply {run.id}"):
        assert words in out


def test_hostile_text_stays_text_on_a_terminal(hostile_run):
    sent = on_a_terminal(["-c", EVERY_VIEW + "review.diff('last')"])
    assert re.search(COLOUR, sent)
    plain = re.sub(COLOUR + r"|\x1b\[(\?25[lh]|2K|1A)", "", sent)  # The status line's own.
    assert not re.search("[\x1b\x07\x9b\u202e]", plain)
    assert "Traceback" not in plain
    assert r"\x1b[2J" in plain
    assert "[bold red]x[/]" in plain
    assert max(map(len, plain.partition("diff --git")[0].splitlines())) <= 80


def test_a_pipe_gets_plain_lines_that_no_text_can_start_and_no_rich(hostile_run):
    code = EVERY_VIEW + "import sys; assert 'rich' not in sys.modules"
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.decode()
    assert not re.search("[\x1b\x07\x9b\u202e\r]", out)
    assert "::error::" in out
    assert not re.search(r"(?m)^\s*::", out)


def test_no_color(repo):
    make_run(repo)
    sent = on_a_terminal(["-c", EVERY_VIEW + "review.diff('last')"], NO_COLOR="1")
    assert "+line_2" in sent
    assert set(";".join(re.findall(r"\x1b\[([\d;]*)m", sent)).split(";")) <= {"0", "1", "2"}


def test_hostile_text_stays_text_in_markdown(hostile_run):
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(markdown(hostile_run.result))
    inline = [child for token in tokens for child in token.children or ()]
    assert {each.type for each in inline} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert not [token for token in tokens if token.type in ("html_block", "fence")]
    assert not re.search("[@#<]|http", "".join(each.content for each in inline if each.type == "text"))
    assert any("<script>" in each.content for each in inline)
    assert [token.type for token in tokens].count("td_open") == 4


def test_hostile_text_leaves_junit_well_formed(hostile_run):
    [suite] = JUnitXml.fromstring(junit(hostile_run.result))
    assert (suite.tests, suite.failures) == (2, 2)
    assert "<script>" in list(suite)[1].name


@pytest.mark.parametrize("verdict", ["pass", "review", "fail", "error"])
def test_junit_is_green_only_on_pass(repo, verdict):
    run = make_run(repo, Play(files=FIX, judgement=judged(verdict)))
    [suite] = JUnitXml.fromstring(junit(run.result))
    assert (suite.failures + suite.errors == 0) == (verdict == "pass")


def test_show_points_to_the_turns_worth_reading(repo, capsys):
    make_run(
        repo,
        Play("read()"),
        Play("search('x')", output=""),
        Play("boom()", "Traceback\nNameError: boom", failed=True),
        Play(files={"tests/test_shop.py": "pass\n"}),
        Play(files={"tests/test_shop.py": None}),
        Play(files={"shop.py": "wrong\n"}, output="", judgement=judged("fail")),
        Play(files=FIX, output="", judgement=PASS),
    )
    review.show("last", as_json=True)
    shown = printed_json(capsys)
    assert [(each["turn"], each["kind"]) for each in shown["worth_reading"]] == [
        (2, "empty result"),
        (3, "error"),
        (4, "edited tests"),
        (5, "edited tests"),
        (5, "undid work"),
        (6, "judged fail"),
    ]
    assert list(shown["parts"]) == ["result", "trajectory", "limits", "recovery"]
    assert "NameError: boom → turn 4 changed" in shown["parts"]["recovery"]["errors"][0]
    assert (shown["verdict"], shown["first_attempt"], shown["claim"]) == ("pass", "fail", "I fixed it.")
    with pytest.raises(InputError, match="no turn 8"):
        review.show("last", turn=8)


def test_show_counts_the_repeats(repo, capsys):
    make_run(repo, Play(judgement=judged("fail")), batch="b1")
    make_run(repo, title="Another task", batch="b1")
    make_run(repo, batch="b2")
    review.show(make_run(repo, batch="b1").id)
    assert "1 of 2 pass, 1 of 2 fail" in capsys.readouterr().out


def test_list_filters_and_says_which_runs_touch_the_same_files(repo, tmp_path, capsys):
    one, two, taken = make_run(repo, batch="b1"), make_run(repo), make_run(repo)
    apart = make_run(repo, Play(files={"notes.txt": "more\n"}, judgement=judged("fail", "why")))
    elsewhere = make_run(make_repo(tmp_path / "other", {"shop.py": SOURCE}))
    git(repo, "merge", taken.result.branch)
    rows = listed(capsys)
    assert [rows[run.id]["overlaps"] for run in (one, two, apart, elsewhere)] == [[two.id], [one.id], [], []]
    assert (rows[apart.id]["reason"], rows[apart.id]["added"], rows[taken.id]["state"]) == (
        "why",
        1,
        "merged",
    )
    assert set(listed(capsys, repo=repo, unreviewed=True)) == {one.id, two.id, apart.id}
    assert set(listed(capsys, batch="b1")) == {one.id}


def test_list_shows_live_killed_and_damaged_runs(repo, capsys):
    live, killed, damaged = (make_run(repo, stop=None) for _ in range(3))
    (damaged.folder / "events.jsonl").write_text("nonsense\n")
    with Record(live.folder):
        outcomes = {run: row["outcome"] for run, row in listed(capsys).items()}
        review.list_runs()
    assert outcomes == {live.id: "running", killed.id: "unfinished", damaged.id: "damaged"}
    assert b"+line_2 = 'fixed'" in killed.patch()
    assert "killed before its verdict" in report_page(killed)


def test_list_does_not_give_the_old_verdict_of_a_run_that_went_on(repo, capsys):
    run = make_run(repo)
    os.utime(run.folder / "result.json", (0, 0))
    with Record(run.folder) as record:
        record.add(run.started)
    assert listed(capsys)[run.id]["outcome"] == "unfinished"


def test_list_looks_past_reviewed_runs_to_fill_its_limit(repo, capsys):
    waiting = make_run(repo)
    for _ in range(2):
        git(repo, "branch", "-D", make_run(repo).result.branch)
    assert list(listed(capsys, unreviewed=True, limit=1)) == [waiting.id]


def test_a_branch_that_changed_is_unverified_in_every_view(repo, capsys):
    run = make_run(repo)
    git(repo, "switch", run.result.branch)
    git(repo, "commit", "--amend", "-m", "Only the message")
    assert StoredRun(run.folder).outcome == "pass"
    commit(repo, {"notes.txt": "mine\n"})
    assert listed(capsys)[run.id]["outcome"] == "unverified"
    review.show("last")
    assert capsys.readouterr().out.startswith("UNVERIFIED")
    run = StoredRun(run.folder)
    assert 'id="verdict">unverified<' in report_page(run)
    assert "Unverified" in markdown(run.result, run.outcome)
    assert b"<error" in junit(run.result, run.outcome)


def test_a_piped_diff_is_a_patch_that_gives_the_same_bytes(repo):
    files = {'a b\t"é.txt': b"\xff\x1b[31m\r\nno end", "logo.png": b"\x89PNG\0\1", "notes.txt": None}
    run = make_run(repo, Play(files=files | {"moved here.py": SOURCE, "shop.py": None}, judgement=PASS))
    patch = runner("diff", run.id[:5]).stdout
    subprocess.run(["git", "-C", repo, "apply", "--index"], input=patch, check=True, capture_output=True)
    assert git(repo, "write-tree") == run.tree
    assert {file.path: file.notes for file in read_patch(patch)} == {
        'a b\t"é.txt': ("new",),
        "logo.png": ("new", "binary"),
        "moved here.py": ("renamed from shop.py",),
        "notes.txt": ("deleted",),
    }


def test_a_locale_that_lacks_a_character_does_not_end_the_command(repo, monkeypatch):
    make_run(repo, title="Fix the café")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert b"Fix the caf\\xe9" in runner("show", "last").stdout


def test_another_models_trials_are_no_repeats(repo):
    runs = [make_run(repo, batch="b", model=model) for model in ("oracle", "noop", "noop")]
    assert ["repeatability" in parts(run, []) for run in runs] == [False, True, True]


def test_diff_uses_gits_pager_and_colours(repo):
    make_run(repo)
    git(repo, "config", "color.diff.new", "blue")
    sent = on_a_terminal(["-m", "runner", "diff", "last"], GIT_PAGER="sed s/^/paged:/")
    assert "paged:\x1b[34m+line_2 = 'fixed'" in sent


def test_views_outlive_the_repo(repo, capsys):
    run = make_run(repo)
    shutil.rmtree(repo)
    run = StoredRun(run.folder)
    assert listed(capsys, repo=repo)[run.id]["state"] == "dropped"
    assert b"+line_2" in run.patch()
    assert "fixed" in report_page(run)


def test_a_secret_that_the_record_masks_is_in_no_report(repo):
    plays = Play(files={"a.py": "KEY = 'hunter2'\n"}), Play(files={"b.py": "x = 1\n"}, judgement=PASS)
    run = make_run(repo, *plays, grants=("secret:KEY",), secrets={"KEY": "hunter2"})
    page = report_page(run)
    assert "[secret KEY]" in page
    assert "hunter2" not in page


def test_the_trajectory_pairs_each_call_with_its_output(repo):
    trajectory = json.loads(atif(make_run(repo, Play("look()", "seen"), Play(judgement=PASS)).record))
    steps = trajectory["steps"]
    assert [(s["step_id"], s["source"]) for s in steps] == [
        (1, "system"),
        (2, "user"),
        (3, "agent"),
        (4, "agent"),
    ]
    [call], [result] = steps[2]["tool_calls"], steps[2]["observation"]["results"]
    assert (call["arguments"], call["tool_call_id"]) == ({"code": "look()"}, result["source_call_id"])
    assert result["content"] == "seen"
    assert trajectory["final_metrics"]["total_prompt_tokens"] == 2 * 115  # Cached tokens are included.


def test_each_command_has_an_example():
    commands = [getattr(review, name) for name in ("list_runs", "show", "diff", "report", "export")]
    commands += [getattr(branches, name) for name in ("apply", "pr", "shell", "discard", "clean")]
    for command in [*commands, watch.watch]:
        assert command.__doc__.strip().splitlines()[-1].strip().startswith("Example: runner ")
