from textwrap import dedent

import pytest

from runner.environment.plan import detect
from runner.environment.setup import set_up
from runner.evaluator.tools.observe import observe
from runner.evaluator.tools.python import launch
from runner.home import home
from runner.settings import Settings
from runner.task.contract import Check
from runner.workspace.checkout import checkout
from runner.workspace.repo import Repo
from runner.workspace.store import Store
from runner.workspace.tree import FILE, Entry, Tree
from sandboxes.engines import choose_engine
from tests.support.repos import git, make_repo

TOOLS = "pytest pytest-xdist hypothesis coverage mypy ruff flake8"


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A store, its first commit, and an environment with every Python tool."""
    folder = tmp_path_factory.mktemp("tools")
    repo = make_repo(
        folder / "repo", {"requirements.txt": "\n".join(TOOLS.split()), "test_a.py": "import pytest"}
    )
    base, settings = git(repo, "rev-parse", "HEAD"), Settings()
    engine = choose_engine(settings.sandbox, home("sandboxes"), settings.runtime)
    with Store(folder / "git", Repo.find(repo)) as store:
        tree = store.tree(base)
        yield store, base, set_up(detect(tree, settings), store, base, tree, settings, engine, print)


@pytest.fixture(scope="session")
def sandbox(project):
    store, base, environment = project
    with (
        checkout(store, base, store.tree(base), environment.owner) as files,
        environment.start(files) as started,
    ):
        yield started


@pytest.fixture
def run(sandbox, monkeypatch):
    """Observe a command on these files. One sandbox serves every test."""

    def run(command, files, *, kind="tests", only=None, per_test=None, **fields):
        if per_test:
            monkeypatch.setattr(launch, "seconds_per_test", lambda timeout: per_test)
        sandbox.run("find /workspace -mindepth 1 -not -name .git -delete", timeout=60)
        sandbox.write({f"/workspace/{name}": dedent(text).encode() for name, text in files.items()})
        tree = Tree("", {name: Entry(FILE, name) for name in files}, lambda name: files[name].encode())
        return observe(sandbox, Check(name=kind, kind=kind, command=command, **fields), tree, only=only)

    return run
