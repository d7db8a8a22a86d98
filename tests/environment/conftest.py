import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from itertools import count

import pytest

from runner.environment.plan import detect
from runner.environment.setup import set_up
from runner.home import home
from runner.settings import Settings
from runner.workspace.checkout import checkout
from runner.workspace.repo import Repo
from runner.workspace.store import Store
from sandboxes.engines import choose_engine
from tests.support.repos import commit, make_repo


class Bench:
    """One repo, whose commits are detected, set up and entered."""

    def __init__(self, path, store, head):
        self.path, self.store, self.head = path, store, head
        self.told = []

    @property
    def tree(self):
        return self.store.tree(self.head)

    def commit(self, files):
        self.head = commit(self.path, files)

    def changed(self, files):
        """A candidate's tree."""
        blobs = {
            path: None if text is None else self.store.blob(text.encode()) for path, text in files.items()
        }
        return self.store.compose(self.tree, blobs)

    def set_up(self, engine="bubblewrap", commands=(), **values):
        settings = Settings(**values)
        plan = detect(self.tree, settings, commands=commands)
        self.told.clear()
        chosen = choose_engine(engine, home("sandboxes"), None)
        return set_up(plan, self.store, self.head, self.tree, settings, chosen, self.told.append)

    def runner(self, *words):
        """The real command's result."""
        command = [sys.executable, "-m", "runner", *words, "--repo", self.path, "--json"]
        return json.loads(subprocess.run(command, capture_output=True).stdout)

    @property
    def installed(self):
        return any(line.startswith("Installing") for line in self.told)

    @contextmanager
    def enter(self, environment, tree=None):
        """A prepared sandbox, as a function from a command to what it prints."""
        with (
            checkout(self.store, self.head, tree or self.tree, environment.owner) as files,
            environment.start(files) as sandbox,
        ):

            def run(command):
                output = sandbox.run(command, timeout=300)
                assert output.ok, output.text
                return output.text.strip()

            run.prepared, run.files = environment.prepare(sandbox), files
            yield run


@pytest.fixture
def bench(tmp_path):
    numbers = count()
    with ExitStack() as stack:

        def make(files):
            folder = tmp_path / str(next(numbers))
            repo = Repo.find(make_repo(folder / "repo", files))
            store = stack.enter_context(Store(folder / "git", repo))
            return Bench(repo.root, store, repo.commit("HEAD"))

        yield make
