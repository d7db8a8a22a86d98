"""What only bubblewrap does, and when it is chosen."""

import os
import shutil
from pathlib import Path

import pytest

from sandboxes.engines import choose_engine
from sandboxes.protocol import Recipe, Resources, SandboxError, Service, Spec, System


@pytest.fixture(scope="module")
def engine(cache):
    return choose_engine("bubblewrap", cache)


@pytest.fixture
def no_docker(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/stopped.sock")


def failing(name, folder, monkeypatch, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}")
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def test_a_prefix_is_shown_read_only_and_its_neighbours_are_not(engine, tmp_path):
    (tmp_path / "secret").touch()
    (tmp_path / "tool/bin").mkdir(parents=True)
    shutil.copy("/bin/echo", tmp_path / "tool/bin/say")
    (tmp_path / "tool/bin").chmod(0o777)
    with engine.start(Spec(engine.system(System(prefixes=(tmp_path / "tool",)), print))) as sandbox:
        assert sandbox.run(f"say hello; ls {tmp_path}", timeout=60).text == "hello\ntool\n"
        assert "Read-only" in sandbox.run(f"touch {tmp_path}/tool/bin/new", timeout=60).text
        assert (
            sandbox.run("ls -d /etc/shadow /etc/apt /etc/ssh /home/* /usr/src/* 2>/dev/null", timeout=60).text
            == ""
        )


def test_seccomp_leaves_threads_and_takes_away_what_docker_does(engine):
    code = """
import ctypes, errno, platform, socket, threading
threading.Thread(target=socket.if_nameindex).start()
libc, arm = ctypes.CDLL(None, use_errno=True), platform.machine() == "aarch64"
for call, *arguments in [(425, 0, 0), (219 if arm else 250, -1), (198 if arm else 41, socket.AF_ALG, 0, 0)]:
    libc.syscall(call, *arguments)
    print(errno.errorcode[ctypes.get_errno()])
"""
    with engine.start(Spec(engine.system(System(), print))) as sandbox:
        assert sandbox.python(code, timeout=60).text.split() == ["ENOSYS", "ENOSYS", "EPERM"]


def test_the_users_home_is_no_prefix(engine):
    with pytest.raises(SandboxError, match="your own files"):
        engine.system(System(prefixes=(Path.home(),)), print)


def test_images_dockerfiles_and_services_are_refused_by_name(engine, tmp_path):
    with pytest.raises(SandboxError, match="image node:22"):
        engine.system(System(image="node:22"), print)
    with pytest.raises(SandboxError, match=r"Dockerfile ci\.Dockerfile"):
        engine.system(System(recipes=(Recipe(tmp_path / "ci.Dockerfile", tmp_path),)), print)
    spec = Spec(engine.system(System(), print), services=(Service("db", "postgres", "true"),))
    with pytest.raises(SandboxError, match="service db"), engine.start(spec):
        pass


def test_without_overlays_each_sandbox_gets_a_copy(tmp_path, monkeypatch):
    failing("unshare", tmp_path, monkeypatch, "exit 1")
    engine = choose_engine("bubblewrap", tmp_path / "cache")
    assert "copies" in engine.health(Resources()).summary
    spec = Spec(engine.system(System(), print))
    layer = engine.layer("key", spec, lambda sandbox: sandbox.write({"/deps/a": b"1"}), print)
    for _ in range(2):
        with engine.start(Spec(layer)) as sandbox:
            assert sandbox.run("printf 2 >>/deps/a; cat /deps/a", timeout=60).text == "12"


def test_it_is_chosen_only_when_docker_does_not_answer(cache, request):
    assert choose_engine(None, cache).name == "docker"
    request.getfixturevalue("no_docker")
    assert choose_engine(None, cache).name == "bubblewrap"
    for name, runtime in [("docker", None), (None, "runsc")]:
        with pytest.raises(SandboxError, match=r"No Docker engine answers at .*stopped\.sock"):
            choose_engine(name, cache, runtime)


def test_with_neither_the_error_says_how_to_get_one(no_docker, tmp_path, monkeypatch):
    failing("bwrap", tmp_path, monkeypatch, "echo denied >&2; exit 1")
    with pytest.raises(SandboxError, match=r"(?s)install Docker.*user namespaces"):
        choose_engine(None, tmp_path / "cache")
