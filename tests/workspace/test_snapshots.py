import os
import subprocess
from contextlib import contextmanager

import pytest

from runner.errors import InputError, RunError
from runner.workspace.checkout import checkout
from runner.workspace.history import packed_history
from runner.workspace.repo import Repo
from runner.workspace.sources import folder_tree, refuse_lfs, repo_from, working_tree
from runner.workspace.store import Store
from tests.support.repos import commit, git, make_repo, write

OWNER = (54321, 54321) if os.geteuid() == 0 else None


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", {"a.py": "a = 1\n", "pkg/b.py": "b = 1\n"})


@contextmanager
def worktree(repo):
    found = Repo.find(repo)
    with Store(repo.parent / "run" / "git", found) as store:
        base = found.commit("HEAD")
        with checkout(store, base, store.tree(base), OWNER, worktree=repo.parent.name) as files:
            yield files, lambda: sorted(change.path for change in store.changes(base, files.snapshot()))


def test_the_worktree_is_real_and_leaves_nothing(repo):
    with worktree(repo) as (files, changed):
        assert str(files.path) in git(repo, "worktree", "list")
        assert changed() == []
    assert len(git(repo, "worktree", "list").splitlines()) == 1
    assert not files.folder.exists()


def test_edits_deletions_and_changes_of_type_are_all_seen(repo):
    with worktree(repo) as (files, changed):
        write(files.path, {"a.py": None, "pkg/b.py": None})
        (files.path / "pkg").rmdir()
        write(files.path, {"a.py/inner": "x", "pkg": "now a file", "né w.txt": "y"})
        assert changed() == ["a.py", "a.py/inner", "né w.txt", "pkg", "pkg/b.py"]


def test_an_edit_of_the_same_size_in_the_same_instant_is_seen(repo):
    with worktree(repo) as (files, _):
        for number in range(2, 6):
            write(files.path, {"a.py": f"a = {number}\n"})
            assert files.store.tree(files.snapshot()).text("a.py") == f"a = {number}\n"


def test_caches_are_left_out_and_listed_but_a_picture_is_kept(repo):
    with worktree(repo) as (files, changed):
        write(
            files.path, {"pkg/__pycache__/b.pyc": b"\0", ".pytest_cache/v": "", "logo.png": b"\x89PNG\0\xff"}
        )
        assert changed() == ["logo.png"]
        assert files.left_out() == [".pytest_cache/", "pkg/__pycache__/"]
        patch = files.store.diff(git(repo, "rev-parse", "HEAD"), files.snapshot(), "--binary")
    subprocess.run(["git", "-C", repo, "apply"], input=patch, check=True)
    assert (repo / "logo.png").read_bytes() == b"\x89PNG\0\xff"


def test_one_line_of_a_crlf_latin1_file_is_a_one_line_diff(repo):
    commit(repo, {"old.txt": b"caf\xe9\r\ntwo\r\n"})
    base = commit(repo, {".gitattributes": "*.py text eol=crlf\n*.txt text=auto\n"})
    with worktree(repo) as (files, _):
        write(files.path, {"old.txt": (files.path / "old.txt").read_bytes().replace(b"two", b"2")})
        tree = files.snapshot()
        assert list(files.store.line_counts(base, tree)) == [("old.txt", 1, 1)]
        assert files.store.tree(tree).read("old.txt") == b"caf\xe9\r\n2\r\n"


def test_the_host_runs_no_filter_hook_or_nested_config(repo, tmp_path):
    trap = f"touch {tmp_path}/ran; cat"
    git(repo, "config", "filter.trap.clean", trap)
    with worktree(repo) as (files, changed):
        write(files.path, {".gitattributes": "* filter=trap\n", "a.py": "a = 2\n"})
        nested = make_repo(files.path / "nested", {"c.py": "c = 1\n"})
        git(nested, "config", "core.fsmonitor", trap)
        assert changed() == changed() == [".gitattributes", "a.py", "nested/c.py"]
    assert not (tmp_path / "ran").exists()


def test_a_link_is_kept_as_a_link_and_never_followed(repo, tmp_path):
    write(tmp_path, {"private/b.py": "secret"})
    with worktree(repo) as (files, changed):
        write(files.path, {"pkg/b.py": None})
        (files.path / "pkg").rmdir()
        (files.path / "pkg").symlink_to(tmp_path / "private")
        os.mkfifo(files.path / "pipe")
        assert changed() == ["pkg", "pkg/b.py"]
        assert set(files.store.tree(files.snapshot()).files) == {"a.py", "pkg"}


def test_generated_files_stay_out_until_a_tracked_one_is_edited(repo):
    with worktree(repo) as (files, changed):
        write(files.path, {"a.py": "version = 2\n", "build/x.so": "1"})
        files.settle()
        write(files.path, {"build/x.so": "2"})
        assert changed() == []
        write(files.path, {"a.py": "version = 3\n"})
        assert changed() == ["a.py"]


def test_a_name_that_is_not_utf8_survives(repo):
    with worktree(repo) as (files, changed):
        write(files.path, {os.fsdecode(b"caf\xe9"): "x"})
        assert changed() == ["caf\\xe9"]
        tree = files.store.tree(files.snapshot())
        assert files.store.compose(None, tree.files).id == tree.id


def test_a_submodules_content_is_there_or_the_way_to_get_it_is_named(repo, tmp_path):
    library = make_repo(tmp_path / "library", {"lib.py": "x = 1\n"})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "vendor")
    commit(repo, {})
    with worktree(repo) as (files, changed):
        assert (files.path / "vendor/lib.py").read_text() == "x = 1\n"
        assert changed() == []
    git(repo, "submodule", "deinit", "vendor")
    with pytest.raises(InputError, match="git submodule update"), worktree(repo):
        pass
    assert len(git(repo, "worktree", "list").splitlines()) == 1


def test_lfs_files_are_refused(repo, tmp_path):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
    base = commit(repo, {"art/.gitattributes": "*.psd filter=lfs -text\n", "art/big/a.psd": pointer})
    with Store(tmp_path / "git", Repo.find(repo)) as store, pytest.raises(InputError, match=r"a\.psd.*LFS"):
        refuse_lfs(store.tree(base))


def test_the_working_tree_is_read_without_touching_the_checkout(repo, tmp_path):
    git(repo, "config", "core.autocrlf", "true")
    git(repo, "config", "filter.trap.clean", f"touch {tmp_path}/ran; cat")
    write(repo, {"a.py": b"a = 1\r\n", "new.py": "", "x.pyc": "", ".gitattributes": "* filter=trap\n"})
    before = {path: path.read_bytes() for path in (repo / ".git").rglob("*") if path.is_file()}
    with Store(tmp_path / "git", Repo.find(repo)) as store:
        changes = store.changes(git(repo, "rev-parse", "HEAD"), working_tree(store).id)
    assert [change.path for change in changes] == [".gitattributes", "new.py"]
    assert before == {path: path.read_bytes() for path in (repo / ".git").rglob("*") if path.is_file()}
    assert not (tmp_path / "ran").exists()


def test_a_worktree_kept_inside_the_checkout_is_no_part_of_its_files(repo, tmp_path):
    git(repo, "worktree", "add", ".worktrees/side")
    with Store(tmp_path / "git", Repo.find(repo)) as store:
        assert working_tree(store).id == git(repo, "rev-parse", "HEAD^{tree}")


def test_a_folder_becomes_the_same_repo_each_time(tmp_path):
    write(tmp_path / "shop", {"a.py": "a = 1\n", "__pycache__/a.pyc": ""})
    repo = repo_from(tmp_path / "shop", "shop")
    assert repo == repo_from(tmp_path / "shop", "shop")
    with Store(tmp_path / "git", repo) as store:
        assert folder_tree(store, tmp_path / "shop").id == store.tree(repo.commit("HEAD")).id


def test_a_nested_repo_whose_name_git_refuses_does_not_hang_the_snapshot(repo):
    with worktree(repo) as (files, changed):
        make_repo(files.path / "git~1" / "inner", {"c.py": ""})
        write(files.path, {"a.py": "a = 2\n"})
        assert changed() == ["a.py"]


def test_a_full_clone_does_not_get_a_shallow_clones_history(repo, tmp_path):
    base = commit(repo, {"a.py": f"# {tmp_path}"})
    git(tmp_path, "clone", "--depth=1", repo.as_uri(), "shallow")
    sizes = []
    for clone in (tmp_path / "shallow", repo):
        with Store(tmp_path / f"{clone.name}.git", Repo.find(clone)) as store:
            sizes += [pack.stat().st_size for pack in packed_history(store, base).glob("**/*.pack")]
    assert sizes[0] < sizes[1]


def test_a_made_repo_is_fresh_even_after_work_was_applied_to_the_last_one():
    first = repo_from(None, "applied")
    start = first.commit("HEAD")
    commit(first.root, {"solution.py": ""})
    assert repo_from(None, "applied").commit("HEAD") == start


def test_a_pipe_that_git_would_wait_on_ends_the_snapshot(repo, monkeypatch):
    monkeypatch.setattr("runner.workspace.checkout.LOOK_SECONDS", 0.5)
    with worktree(repo) as (files, changed):
        os.mkfifo(files.path / "pkg/.gitignore")
        with pytest.raises(RunError, match="did not end"):
            changed()


def test_a_rename_touches_both_names(repo):
    with worktree(repo) as (files, _):
        before = files.snapshot()
        (files.path / "a.py").rename(files.path / "z.py")
        assert files.store.touched(before, files.snapshot()) == ("a.py", "z.py")


def test_a_tag_is_seen_even_when_the_history_was_cached_before_it(repo, tmp_path):
    base = commit(repo, {"a.py": f"# {tmp_path}"})
    for tag in ("v1", "v2"):
        git(repo, "tag", tag)
        with Store(tmp_path / "git", Repo.find(repo)) as store:
            assert f"refs/tags/{tag}" in (packed_history(store, base) / "packed-refs").read_text()


def test_a_store_follows_a_clone_that_is_fetched_shallowly_again(repo, tmp_path):
    git(tmp_path, "clone", "--depth=1", repo.as_uri(), "clone")
    with Store(tmp_path / "git", Repo.find(tmp_path / "clone")) as store:
        commit(repo, {}, "Second")
        newest = commit(repo, {}, "Third")
        git(tmp_path / "clone", "fetch", "--depth=1")
        assert store.git.line("rev-list", newest) == newest


def test_a_repo_that_git_distrusts_is_refused_with_gits_own_advice(repo, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setattr("runner.workspace.git._PERSONAL", ("GIT_",))
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(InputError, match=r"(?s)will not work.*safe\.directory"):
        Repo.find(repo)


def test_commits_are_made_in_the_name_that_the_users_variables_give(repo, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_NAME", "build")
    monkeypatch.setenv("GIT_COMMITTER_EMAIL", "build@localhost")
    assert Repo.find(repo).identity()["GIT_AUTHOR_NAME"] == "build"
