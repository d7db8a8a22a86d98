import json
import os
import shutil
import sys
from contextlib import ExitStack
from io import StringIO

import pytest

from runner.errors import InputError, RunError
from runner.record.events import Saved
from runner.record.log import Record
from runner.review.apply import apply_run
from runner.review.pull_request import open_pull_request
from runner.review.stored import StoredRun, held
from runner.review.tidy import clean_up, discard_quietly, discard_runs
from runner.workspace.checkout import checkout
from runner.workspace.merging import rebased
from tests.review.runs import FIX, PASS, SOURCE, Play, judged, make_run
from tests.support.repos import commit, git, write

FAKE_GH = """#!{python}
import json, sys
with open({log!r}, "a") as log:
    print(json.dumps({{"args": sys.argv[1:], "body": sys.stdin.read()}}), file=log)
print("https://github.test/shop/pull/1")
"""


def everything(repo):
    files = {
        path: path.read_bytes() for path in repo.rglob("*") if path.is_file() and ".git" not in path.parts
    }
    return files, git(repo, "for-each-ref"), git(repo, "ls-files", "--stage"), git(repo, "rev-parse", "HEAD")


def add_commit(repo, run):
    git(repo, "switch", run.result.branch)
    mine = commit(repo, {"mine.txt": "mine\n"}, "Mine")
    git(repo, "switch", "main")
    return mine


def branches(repo):
    return set(git(repo, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()) - {"main"}


def clean(older_than=None, dry_run=False):
    clean_up(older_than, caches=False, dry_run=dry_run)


@pytest.fixture
def remote(repo, tmp_path):
    git(tmp_path, "clone", "--bare", repo, "remote.git")
    git(repo, "remote", "add", "origin", tmp_path / "remote.git")
    git(repo, "fetch", "origin")
    return tmp_path / "remote.git"


@pytest.fixture
def gh_calls(tmp_path, monkeypatch):
    """A stand-in for gh, which notes how it was called."""
    write(tmp_path, {"bin/gh": FAKE_GH.format(python=sys.executable, log=str(tmp_path / "gh")), "gh": ""})
    (tmp_path / "bin/gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    return lambda: [json.loads(line) for line in (tmp_path / "gh").read_text().splitlines()]


def test_apply_moves_the_branch_and_the_files_once(repo):
    run = make_run(repo)
    write(repo, {"scratch.txt": "untracked\n"})
    for _ in range(2):
        assert apply_run(run, force=False) == 0
        assert git(repo, "rev-parse", "main") == run.result.commit
    assert (repo / "shop.py").read_text() == FIX["shop.py"]
    assert git(repo, "status", "--porcelain") == "?? scratch.txt"
    assert StoredRun(run.folder).state == "applied"


@pytest.mark.parametrize("verdict", ["review", "fail", "error"])
def test_apply_takes_other_verdicts_only_by_force(repo, verdict):
    run = make_run(repo, Play(files=FIX, judgement=judged(verdict)))
    before = everything(repo)
    with pytest.raises(InputError, match="--force"):
        apply_run(run, force=False)
    assert everything(repo) == before
    assert apply_run(run, force=True) == 0
    assert git(repo, "rev-parse", "main") == run.result.commit


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        (
            lambda repo: commit(repo, {"shop.py": SOURCE.replace("= 2\n", "= 'mine'\n")}),
            "conflicts .* shop.py",
        ),
        (lambda repo: commit(repo, {"shop.py": None}), "conflicts"),
        (lambda repo: write(repo, {"shop.py": "edited\n"}), "uncommitted"),
        (lambda repo: (write(repo, {"notes.txt": "staged\n"}), git(repo, "add", ".")), "uncommitted"),
        (lambda repo: write(repo, {"new.py": "untracked\n"}), "new.py"),
        (lambda repo: write(repo, {"keys.local": "ignored\n"}), "keys.local"),
        (
            lambda repo: (
                git(repo, "update-index", "--assume-unchanged", "shop.py"),
                write(repo, {"shop.py": ""}),
            ),
            "shop.py",
        ),
        (lambda repo: git(repo, "switch", "--detach"), "No branch"),
    ],
)
def test_apply_changes_nothing_when_it_cannot_do_all(repo, trouble, message):
    run = make_run(repo, Play(files=FIX | {"new.py": "new\n", "keys.local": "theirs\n"}, judgement=PASS))
    git(repo, "config", "merge.autoStash", "true")
    trouble(repo)
    before = everything(repo)
    with pytest.raises(InputError, match=message):
        apply_run(run, force=True)
    assert everything(repo) == before


def test_apply_runs_no_filter_or_hook_that_the_work_names(repo, tmp_path):
    hook = f"#!/bin/sh\ntouch {tmp_path / 'ran'}\ncat\n"
    commit(repo, {"hooks/post-merge": "", "hooks/reference-transaction": ""})
    for path in (repo / "hooks").iterdir():
        path.chmod(0o755)
    commit(repo, {"hooks/post-merge": hook, "hooks/reference-transaction": hook})
    run = make_run(repo, Play(files=FIX | {".gitattributes": "* filter=mine\n"}, judgement=PASS))
    for key in ("filter.mine.smudge", "filter.mine.clean"):
        git(repo, "config", key, str(repo / "hooks/post-merge"))
    git(repo, "config", "core.hooksPath", "hooks")
    assert apply_run(run, force=False) == 0
    assert (repo / "shop.py").read_text() == FIX["shop.py"]
    assert not (tmp_path / "ran").exists()


def test_only_the_work_is_picked_and_not_the_branch_that_it_started_from(repo):
    git(repo, "switch", "-c", "feature")
    commit(repo, {"feature.txt": "unfinished\n"})
    run = make_run(repo)
    tip = add_commit(repo, run)
    head = commit(repo, {"shop.py": SOURCE + "more = 1\n"})
    with run.store() as store:
        merged = rebased(store, run.contract.base, tip, head)
    assert git(repo, "log", "--format=%s", f"{head}..{merged}").split() == ["Mine", "Fix"]
    assert len({git(repo, "log", "-1", "--format=%an %ae %at %B", each) for each in (tip, merged)}) == 1
    assert git(repo, "diff", "--name-only", head, merged).split() == ["mine.txt", "shop.py"]
    assert git(repo, "show", f"{merged}:shop.py") == FIX["shop.py"] + "more = 1"


def test_pr_asks_then_pushes_and_opens_with_the_verdict(repo, remote, gh_calls, monkeypatch, capsys):
    commit(repo, {"notes.txt": "not pushed yet\n"})
    run = make_run(repo, source="https://github.test/me/shop/issues/4")
    monkeypatch.setattr("sys.stdin", StringIO("\ny\n"))
    with pytest.raises(InputError, match="Nothing was pushed"):
        open_pull_request(run, "origin", None, ask=True)
    assert (branches(remote), gh_calls()) == (set(), [])
    assert "1 commit of yours" in capsys.readouterr().err

    open_pull_request(run, "origin", "main", ask=True)
    assert git(remote, "rev-parse", run.result.branch) == run.result.commit
    [call] = gh_calls()
    assert call["args"][:3] == ["pr", "create", f"--head={run.result.branch}"]
    assert "--draft" not in call["args"]
    for words in (
        "A model wrote this change",
        "Pass: Fix the shop",
        "Closes https://github.test/me/shop/issues/4",
    ):
        assert words in call["body"]
    assert StoredRun(run.folder).state == "proposed"


def test_pr_of_a_changed_branch_is_an_unverified_draft(repo, remote, gh_calls):
    run = make_run(repo)
    mine = add_commit(repo, run)
    open_pull_request(run, "origin", None, ask=False)
    [call] = gh_calls()
    assert "--draft" in call["args"]
    assert "Unverified" in call["body"]
    assert git(remote, "rev-parse", run.result.branch) == mine


def test_a_second_pr_replaces_only_its_own_push(repo, remote, gh_calls):
    run = make_run(repo)
    branch = run.result.branch

    def go_on(message):
        again = git(repo, "commit-tree", run.tree, "-p", "main", "-m", message)
        git(repo, "branch", "--force", branch, again)
        with Record(run.folder) as record:
            record.add(Saved(tree=run.tree, commit=again, files=run.result.files))
        open_pull_request(StoredRun(run.folder), "origin", None, ask=False)
        return again

    open_pull_request(run, "origin", None, ask=False)
    assert go_on("Second") == git(remote, "rev-parse", branch)
    assert [call["args"][1] for call in gh_calls()] == ["create", "edit"]
    theirs = git(remote, "commit-tree", run.tree, "-p", branch, "-m", "A colleague's")
    git(remote, "branch", "--force", branch, theirs)
    with pytest.raises(RunError, match="git push failed"):
        go_on("Third")
    assert git(remote, "rev-parse", branch) == theirs


@pytest.mark.parametrize(("content", "said"), [("KEY = 'hunter2'\n", "holds"), ("\0hunter2", "may hold")])
def test_pr_pushes_no_granted_secret(repo, remote, gh_calls, content, said):
    run = run_with_a_secret(repo, content)
    with pytest.raises(InputError, match=f"{said} a secret"):
        open_pull_request(run, "origin", None, ask=False)
    assert not branches(remote)
    open_pull_request(harmless := run_with_a_secret(repo, "KEY = None\n"), "origin", None, ask=False)
    assert branches(remote) == {harmless.result.branch}


def test_pr_pushes_no_secret_that_a_later_commit_took_out(repo, remote, gh_calls):
    run = run_with_a_secret(repo, "KEY = 'hunter2'\n")
    git(repo, "switch", run.result.branch)
    tip = commit(repo, {"a.py": "KEY = None\n"})
    with Record(run.folder) as record:
        record.add(Saved(tree=git(repo, "rev-parse", "HEAD^{tree}"), commit=tip, files=run.result.files))
    patch = git(repo, "diff-tree", "--binary", "main", tip) + "\n"
    (run.folder / "diff.patch").write_text(patch)
    with pytest.raises(InputError, match=f"{run.result.commit[:10]} may hold a secret"):
        open_pull_request(StoredRun(run.folder), "origin", None, ask=False)
    assert not branches(remote)


def run_with_a_secret(repo, content):
    play = Play(files={"a.py": content}, judgement=judged("fail"))
    return make_run(repo, play, grants=("secret:KEY",), secrets={"KEY": "hunter2"})


def test_discard_takes_the_run_and_its_branch_but_no_commit_of_the_users(repo):
    plain, added, amended, in_use = (make_run(repo) for _ in range(4))
    add_commit(repo, added)
    git(repo, "switch", amended.result.branch)
    git(repo, "commit", "--amend", "-m", "Reworded")
    git(repo, "switch", in_use.result.branch)
    discard_runs([run.id for run in (plain, added, amended, in_use)])
    assert branches(repo) == {run.result.branch for run in (added, amended, in_use)}
    assert not list(plain.folder.parent.iterdir())


def test_discard_works_on_a_damaged_run_and_without_the_repo(repo):
    damaged, orphan = make_run(repo), make_run(repo)
    (damaged.folder / "events.jsonl").write_text("nonsense\n")
    shutil.rmtree(repo)
    discard_runs([damaged.id, orphan.id])
    assert not list(orphan.folder.parent.iterdir())


def test_a_quiet_discard_copes_with_half_made_runs(repo, capsys):
    run = make_run(repo)
    (run.folder.parent / "half").mkdir()
    for name in (run.id, "half", "absent"):
        discard_quietly(run.folder.parent / name)
    assert (list(run.folder.parent.iterdir()), branches(repo), capsys.readouterr().out) == ([], set(), "")


def test_a_live_run_is_left_alone_and_a_killed_ones_worktree_goes(repo):
    run = make_run(repo, stop=None)
    with ExitStack() as stack, run.store() as store:
        files = stack.enter_context(checkout(store, run.contract.base, store.tree(run.tree), None, run.id))
        for in_use in (Record(run.folder), held(run.folder)):
            with in_use:
                clean(older_than=0)
                with pytest.raises(InputError, match="still going"):
                    discard_runs([run.id])
            assert files.path.exists()
        clean()
        assert not files.path.exists()
        assert len(git(repo, "worktree", "list").splitlines()) == 1
    assert b"fixed" in StoredRun(run.folder).patch()


def test_clean_keeps_a_worktree_in_which_someone_committed(repo):
    run = make_run(repo, stop=None)
    with (
        run.store() as store,
        checkout(store, run.contract.base, store.tree(run.tree), None, run.id) as files,
    ):
        commit(files.path, {"mine.txt": "mine\n"})
        os.utime(files.folder, (0, 0))
        clean(older_than=0)
        assert (files.path / "mine.txt").exists()


def test_clean_takes_only_branches_whose_work_has_landed(repo):
    undone, applied = make_run(repo), make_run(repo)
    waiting, added = make_run(repo), make_run(repo)
    apply_run(undone, force=False)
    git(repo, "reset", "--hard", "HEAD^")
    apply_run(applied, force=False)
    add_commit(repo, added)
    git(repo, "switch", "--detach", waiting.result.branch)
    before = everything(repo)
    clean(older_than=0, dry_run=True)
    assert everything(repo) == before
    clean(older_than=1)
    assert branches(repo) == {run.result.branch for run in (undone, waiting, added)}
    assert StoredRun(applied.folder).state == "applied"
    git(repo, "switch", "main")
    clean(older_than=0)
    assert branches(repo) == {added.result.branch}
    assert not list(added.folder.parent.iterdir())
