"""The reader of patches, against what git writes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.review.patches import read_patch
from runner.workspace.repo import Repo
from runner.workspace.store import Store
from runner.workspace.tree import EXECUTABLE, FILE, LINK
from tests.support.repos import make_repo

NAMES = st.lists(
    st.sampled_from([b"a", b" ", b" b", b'"', b"\\", b"\t", b"\n", b"\xc3\xa9", b"\xff"]),
    min_size=1,
    max_size=4,
)
ROWS = [
    b"",
    b"x",
    b"\r",
    b"\xff",
    b"@@ -1 +1 @@",
    b"diff --git a/a b/a",
    b"-- a/a",
    b"\\ No",
    b"rename to a",
    b"\x0c",
]
CONTENTS = st.lists(st.sampled_from(ROWS), max_size=12).map(b"\n".join)
FILES = st.lists(
    st.tuples(NAMES.map(b"".join), CONTENTS, st.sampled_from([FILE, EXECUTABLE, LINK])), max_size=3
)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patches")
    with Store(folder / "git", Repo.find(make_repo(folder / "repo", {}))) as made:
        yield made


@settings(max_examples=50)
@given(FILES, FILES, CONTENTS)
def test_each_line_is_where_the_patch_says(store, before, after, edited):
    def tree(files):
        return store.compose(None, {store.name(name): store.blob(data, mode) for name, data, mode in files})

    def row(side, path, number):
        return side.read(path).decode(errors="backslashreplace").split("\n")[number - 1].removesuffix("\r")

    moved = [(name + b" moved", data, mode) for name, data, mode in before[:1]]
    old, new = tree(before), tree([*after, *moved, *((name, edited, FILE) for name, *_ in before[1:])])
    diffs = read_patch(store.diff(old.id, new.id))
    assert {path for diff in diffs for path in (diff.old_path, diff.path)} == set(
        store.touched(old.id, new.id)
    )
    for diff in diffs:
        for line in diff.lines:
            assert not line.old or row(old, diff.old_path, line.old) == line.text
            assert not line.new or row(new, diff.path, line.new) == line.text
