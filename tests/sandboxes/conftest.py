import fcntl
import os
import time
from pathlib import Path

import pytest

from sandboxes.engines import choose_engine
from sandboxes.protocol import WORKSPACE, Mount, Spec, System


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """Private, as RUNNER_HOME is."""
    return tmp_path_factory.mktemp("sandboxes")


@pytest.fixture(scope="session", params=["docker", "bubblewrap"])
def engine(request, cache):
    engine = choose_engine(request.param, cache)
    yield engine
    engine.drop_layers()


@pytest.fixture(scope="session")
def root(engine):
    return engine.system(System(), print)


@pytest.fixture(scope="session")
def sandbox(engine, root):
    """One sandbox serves every test that should leave it alive, which is itself a test."""
    with engine.start(Spec(root)) as sandbox:
        yield sandbox


@pytest.fixture
def workspace(engine, tmp_path):
    folder = tmp_path / "workspace"
    folder.mkdir()
    if engine.owner:
        os.chown(folder, *engine.owner)
    return Mount(folder, WORKSPACE, writable=True)


@pytest.fixture
def eventually():
    def wait(condition):
        for _ in range(600):
            if condition():
                return
            time.sleep(0.05)
        pytest.fail("It never happened.")

    return wait


@pytest.fixture
def locked():
    """Whether a file is locked, which shows from the host that a process in a sandbox is alive."""

    def alive(path: Path):
        if not path.exists():
            return False
        with path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    return alive
