import pytest

from tests.support.repos import make_repo, write
from tests.support.runs import FILES, FIX, replay_task

PATCH = "--- a/answer.txt\n+++ b/answer.txt\n@@ -1 +1 @@\n-wrong\n+right\n"


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", FILES)


@pytest.fixture
def suite(repo, tmp_path):
    """With `replay`, one task passes and one fails. The failing one's solution is wrong too."""
    for name, turn, patch in (("good", FIX, PATCH), ("=bad", "1", PATCH.replace("right", "worse"))):
        text = f"---\nrepo: {repo}\nsolution: fix.patch\n---\nMake it right."
        write(replay_task(tmp_path / "suite" / name, turn, text=text), {"fix.patch": patch})
    return tmp_path / "suite"
