from contextlib import ExitStack
from functools import cache
from textwrap import dedent

import pytest

from runner.environment.plan import detect
from runner.environment.setup import set_up
from runner.evaluator.tools.observe import observe
from runner.home import home
from runner.settings import Settings, load_settings
from runner.task.contract import Check
from runner.workspace.checkout import checkout
from runner.workspace.repo import Repo
from runner.workspace.store import Store
from runner.workspace.tree import FILE, Entry, Tree
from sandboxes.engines import choose_engine
from tests.support.repos import git, make_repo


def tree_of(files):
    return Tree("", {name: Entry(FILE, name) for name in files}, lambda name: dedent(files[name]).encode())


@pytest.fixture(scope="session")
def plan_of():
    return lambda files, **more: detect(tree_of(files), Settings(), **more)


@pytest.fixture(scope="session")
def started(tmp_path_factory):
    """A prepared sandbox for a repo of these files. It lasts the session."""

    @cache
    def start(files, more):
        folder = tmp_path_factory.mktemp("languages")
        repo = make_repo(folder / "repo", dict(files))
        base, settings = git(repo, "rev-parse", "HEAD"), load_settings({})
        engine = choose_engine(settings.sandbox, home("sandboxes"), settings.runtime)
        store = stack.enter_context(Store(folder / "git", Repo.find(repo)))
        tree = store.tree(base)
        environment = set_up(detect(tree, settings, (), more), store, base, tree, settings, engine, print)
        workspace = stack.enter_context(checkout(store, base, tree, environment.owner))
        sandbox = stack.enter_context(environment.start(workspace))
        prepared = environment.prepare(sandbox)
        assert prepared is None or prepared.ok, prepared.text
        return sandbox

    with ExitStack() as stack:
        yield lambda files, *more: start(tuple(files.items()), more)


@pytest.fixture
def run(started):
    """Observe a command on these files, with a project's tools."""

    def run(project, command, files, *, kind="tests", only=None, timeout=900):
        sandbox = started(project.files)
        kept = " ".join(f"-not -name {name}" for name in (".git", "node_modules", "vendor"))
        sandbox.run(f"find . -mindepth 1 -maxdepth 1 {kept} -exec rm -r {{}} +", timeout=60)
        sandbox.write({f"/workspace/{name}": dedent(text).encode() for name, text in files.items()})
        check = Check(name=kind, kind=kind, command=command, timeout=timeout)
        return observe(sandbox, check, tree_of(files), only=only)

    return run
