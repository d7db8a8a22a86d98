"""The commands that need a sandbox, on runs that really happened."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from runner import api
from runner.errors import InputError
from runner.host import Host
from runner.request import Request
from runner.review.apply import apply_run
from runner.review.stored import StoredRun
from runner.run import run
from runner.task.reading import read_task
from runner.watch import Watch, interval, keep_watch
from tests.review.runs import runner
from tests.support.repos import commit, git, make_repo, write
from tests.support.runs import replay_task

FILES = {
    "runner.toml": '[checks]\ntests = "sh check.sh"\n',
    "check.sh": 'test "$(cat answer)" = "$(cat wanted)" && test ! -e forbidden\n',
    "answer": "41\n",
    "wanted": "42\n",
}


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", FILES)


@pytest.fixture
def request_(repo, tmp_path):
    replay = json.dumps(["open('answer', 'w').write('42\\n')"])
    write(tmp_path, {"task.md": "Give the wanted answer.", "replay.json": replay})
    return Request(task=read_task(str(tmp_path / "task.md")), repo=repo, flags={"model": "replay"})


@pytest.fixture
def watch(request_):
    return Watch(request_, every=60, branch=None, when_red=False, budget=10, max_runs=100, tries=2)


def watched(watch, monkeypatch, between, verdict="pass", cost=0):
    """The requests that were fired. Each wait is spent on the next of `between`; after the last, Ctrl-C."""
    fired, waits = [], iter(between)

    def fire(request):
        fired.append(request)
        return SimpleNamespace(stop="submitted", verdict=verdict, cost_usd=cost)

    def sleep(_):
        if not (step := next(waits, None)):
            raise KeyboardInterrupt
        step()

    monkeypatch.setattr("runner.watch.sleep", sleep)
    try:
        return fired, keep_watch(watch, fire, print)
    except KeyboardInterrupt:
        return fired, None


def idle():
    pass


def test_apply_judges_the_merged_files_and_shell_opens_a_copy(repo, request_, capsys):
    result = run(request_, Host())
    assert result.verdict == "pass"
    shell = runner(
        "shell",
        result.run_id,
        stdin=b"echo is-$(cat answer); seq 99 | ${PAGER:-more}; echo 0 > answer; exit 7\n",
    )
    assert (shell.returncode, b"is-42" in shell.stdout) == (7, True)

    clash = commit(repo, {"wanted": "43\n"})
    assert apply_run(StoredRun(result.run_dir), force=False) != 0
    assert (git(repo, "rev-parse", "HEAD"), git(repo, "status", "--porcelain")) == (clash, "")

    moved = commit(repo, {"wanted": "42\n", "other": "unrelated\n"})
    assert apply_run(StoredRun(result.run_dir), force=False) == 0
    assert git(repo, "rev-parse", "HEAD^") == moved
    assert (repo / "answer").read_text() == "42\n"
    assert capsys.readouterr().out.count("judged first") == 2


def test_a_watch_fires_only_on_red_commits_and_gives_up_on_one_failure(repo, watch, monkeypatch):
    red = [git(repo, "rev-parse", "HEAD")]
    steps = [
        idle,
        lambda: commit(repo, {"note": "still red"}),
        lambda: commit(repo, {"answer": "42\n"}),
        lambda: red.append(commit(repo, {"forbidden": ""})),
    ]
    fired, _ = watched(replace(watch, branch="main", when_red=True, tries=1), monkeypatch, steps)
    assert [request.base for request in fired] == red


def test_a_watch_on_a_branch_fires_on_new_commits_but_not_on_a_runs_own(repo, watch, monkeypatch):
    new = []
    steps = [
        idle,
        lambda: new.append(commit(repo, {"a": ""})),
        idle,
        lambda: commit(repo, {"b": ""}, "Fix\n\nRunner-Run: 1234"),
    ]
    fired, _ = watched(replace(watch, branch="main"), monkeypatch, steps)
    assert [request.base for request in fired] == new != []
    git(repo, "branch", "runner/fix-1234")
    with pytest.raises(InputError, match="never watched"):
        watched(replace(watch, branch="runner/fix-1234"), monkeypatch, [])


@pytest.mark.parametrize(("cost", "allowed"), [(4, [5, 5, 2]), (None, [5, 5])])
def test_a_watch_keeps_to_its_budget(watch, monkeypatch, cost, allowed):
    fired, end = watched(watch, monkeypatch, [idle] * 9, cost=cost)
    assert ([request.flags["max_cost"] for request in fired], end) == (allowed, "The budget is spent.")


def test_a_watch_by_the_clock_stops_trying_a_commit_that_keeps_failing(repo, watch, monkeypatch):
    fired, _ = watched(
        watch, monkeypatch, [idle, idle, idle, lambda: commit(repo, {"a": ""})], verdict="fail"
    )
    assert len(fired) == 3


def test_a_watch_refuses_bad_input_at_once_but_outlives_a_bad_commit(repo, watch, monkeypatch):
    keyless = replace(watch, branch="main", request=watch.request.model_copy(update={"flags": {}}))
    with pytest.raises(InputError, match="ANTHROPIC_API_KEY"):
        watched(keyless, monkeypatch, [])
    steps = [lambda: commit(repo, {"runner.toml": "not toml"}), lambda: commit(repo, FILES)]
    fired, _ = watched(replace(watch, branch="main"), monkeypatch, steps)
    assert [request.base for request in fired] == [git(repo, "rev-parse", "HEAD")]


def test_two_watches_of_one_task_do_not_overlap(watch, monkeypatch):
    with pytest.raises(InputError, match="already being watched"):
        watched(watch, monkeypatch, [lambda: keep_watch(watch, print, print)])


def test_the_watch_command_does_whole_runs(repo, request_):
    done = runner(
        "watch", request_.task.source, "--repo", repo, "--model=replay", "--every=1s", "--max-runs=2"
    )
    assert (done.returncode, done.stdout.count(b"\nPASS")) == (0, 2), done.stderr
    assert len(git(repo, "branch", "--list", "runner/*").split()) == 2


def test_intervals():
    assert [interval(text) for text in ("45s", "30M", "1h 30m", "0.5d")] == [45, 1800, 5400, 43200]
    for text in ("", "30", "0s", "-1m", "soon", "1m; ls"):
        with pytest.raises(InputError, match="not a length of time"):
            interval(text)


def test_shell_and_apply_have_the_packages_that_the_agent_added(tmp_path, capsys):
    files = {"requirements.txt": "", "links.py": "", "runner.toml": "[checks]\ntests = 'python -m uses'"}
    repo = make_repo(tmp_path / "links", files | {"uses.py": "from links import encode"})
    turn = "open('links.py', 'w').write('from mdurl import encode'); add_dependency('mdurl')"
    task = replay_task(tmp_path / "task", turn)
    result = api.run(task, repo=repo, model="replay", gates={"add_dependency": "allow"}, coverage=False)
    assert runner("shell", result.run_id, stdin=b"python -m uses; exit\n").returncode == 0
    commit(repo, {"other": ""})
    apply_run(StoredRun(result.run_dir), force=True)
    assert "judged with mdurl installed" in capsys.readouterr().out
