from textwrap import dedent

import pytest

from runner.evaluator.tools.observe import observe
from runner.evaluator.tools.python import launch
from runner.task.contract import Check
from runner.workspace.tree import FILE, Entry, Tree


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
