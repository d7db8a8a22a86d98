import pytest

from runner import api
from tests.support.repos import make_repo
from tests.support.runs import FILES, replay_task


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", FILES)


@pytest.fixture
def play(repo, tmp_path):
    """Run these turns on the repo."""

    def run(*turns, text="Make the answer right.", repo=repo, **settings):
        return api.run(
            replay_task(tmp_path / "task", *turns, text=text), repo=repo, model="replay", **settings
        )

    return run
