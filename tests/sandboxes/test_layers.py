"""Conformance: layers, on every engine."""

import os
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandboxes.protocol import Mount, Spec


@pytest.fixture
def key():
    return uuid.uuid4().hex


def running(command):
    def build(sandbox):
        done = sandbox.run(command, timeout=60)
        assert done.ok, done.text

    return build


def test_a_layer_keeps_dependencies_and_nothing_of_its_spec(engine, root, workspace, tmp_path, key):
    (workspace.source / "source").write_text("from-the-workspace")
    (workspace.source / ".git").touch()
    (tmp_path / "extra").write_text("read-only")
    mounts = (
        workspace,
        Mount(tmp_path / "extra", "/tmp/in/extra"),
        Mount(tmp_path / "extra", "/workspace/.git"),
    )
    build = running(
        "mkdir /deps/lib /node_modules && cat source .git /tmp/in/extra >/deps/lib/a"
        " && touch -d @5 /deps/lib/a && echo $SECRET | tee ~/.netrc /tmp/secret /var/tmp/secret made"
    )
    assert engine.cached(key) is None
    layer = engine.layer(key, Spec(root, mounts, env={"SECRET": "hunter2"}), build, print)
    assert engine.cached(key) == layer != root

    for _ in range(2):  # The second sandbox sees nothing of the first.
        with engine.start(Spec(layer)) as sandbox:
            assert sandbox.read("/deps/lib/a", limit=100) == b"from-the-workspace" + b"read-only" * 2
            assert (
                sandbox.run("stat -c %Y /deps/lib/a; ls -A /workspace /node_modules | wc -l", timeout=60).text
                == "5\n3\n"
            )
            assert sandbox.run("env | grep hunter2; grep -r hunter2 /tmp /var/tmp", timeout=60).text == ""
            running("echo more >>/deps/lib/a && chmod 600 /deps/lib/a && mkdir /node_modules/.cache")(sandbox)


def test_a_layer_can_be_built_on_another(engine, root, key):
    first = engine.layer(key, Spec(root), running("echo 1 >/deps/a"), print)
    second = engine.layer(key + first, Spec(first), running("echo 2 >>/deps/a"), print)
    for layer, content in [(first, b"1\n"), (second, b"1\n2\n")]:
        with engine.start(Spec(layer)) as sandbox:
            assert sandbox.read("/deps/a", limit=100) == content


def test_a_failed_build_keeps_nothing_and_its_error_is_the_callers(engine, root, key):
    def build(sandbox):
        raise FileNotFoundError("mine")

    with pytest.raises(FileNotFoundError, match="mine"):
        engine.layer(key, Spec(root), build, print)
    assert engine.cached(key) is None


def test_concurrent_builds_happen_once(engine, root, key):
    builds = []
    with ThreadPoolExecutor() as threads:
        layers = set(threads.map(lambda _: engine.layer(key, Spec(root), builds.append, print), range(4)))
    assert len(builds) == len(layers) == 1


def test_use_of_the_hosts_network_is_announced(engine, root, key):
    told = []
    engine.layer(key, Spec(root, network=True), running("true"), told.append)
    assert any("own network" in line for line in told) == engine.host_network


def test_a_link_left_by_a_build_leads_nowhere_on_the_host(engine, root, tmp_path, key):
    target = tmp_path / "target"
    target.mkdir(mode=0o700)
    layer = engine.layer(
        key, Spec(root), running(f"rmdir /deps; ln -s {target} /deps; ln -s {target} /node_modules"), print
    )
    with engine.start(Spec(layer)) as sandbox:
        sandbox.run("touch /deps/a /node_modules/a", timeout=60)
    assert (list(target.iterdir()), target.stat().st_uid, target.stat().st_mode & 0o777) == (
        [],
        os.getuid(),
        0o700,
    )


def test_only_layers_that_are_not_in_use_are_dropped(engine, root, key):
    idle, busy = key + "idle", key + "busy"
    engine.layer(idle, Spec(root), running("touch /deps/idle"), print)
    with engine.start(Spec(engine.layer(busy, Spec(root), running("touch /deps/busy"), print))) as sandbox:
        assert engine.drop_layers() >= 1
        assert sandbox.read("/deps/busy", limit=0) == b""
    assert engine.cached(idle) is None
    assert engine.cached(busy)
