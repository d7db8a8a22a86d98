"""Conformance: what a sandbox can reach, and how it ends, on every engine."""

import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import sandboxes
from sandboxes.protocol import Mount, Resources, SandboxError, Spec

HOLD = "flock held sleep 900"
HOST = """
import sys
from pathlib import Path
from sandboxes.engines import choose_engine
from sandboxes.protocol import *
name, cache, workspace = sys.argv[1:]
engine = choose_engine(name, Path(cache))
spec = Spec(engine.system(System(), print), (Mount(Path(workspace), WORKSPACE, True),))
with engine.start(spec) as sandbox:
    {}
"""


def host(engine, cache, workspace, code, **options):
    """Another process, with a sandbox of its own."""
    command = [sys.executable, "-c", HOST.format(code), engine.name, cache, workspace.source]
    return subprocess.Popen(command, **options)


def test_it_is_an_unprivileged_user_with_a_name_and_a_home(engine, sandbox):
    done = sandbox.run("id -un && touch ~/a /tmp/a /deps/a /dev/shm/a && cat /proc/self/status", timeout=60)
    assert done.ok
    status = dict(line.split(":\t") for line in done.text.splitlines()[1:] if ":\t" in line)
    assert {int(status[name], 16) for name in ("CapEff", "CapPrm", "CapBnd")} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    nests = sandbox.run("unshare --user true", timeout=60).ok
    assert not nests or "Podman" in engine.health(Resources()).summary  # Its seccomp profile allows that.


def test_localhost_is_its_own_and_there_is_no_other_network(engine, root, sandbox):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection(('localhost', {server.getsockname()[1]})).close()"
        assert "ConnectionRefusedError" in sandbox.python(connect, timeout=60).text
        with engine.start(Spec(root, network=True)) as connected:
            assert connected.python(connect, timeout=60).ok == engine.host_network
    code = "s = socket.create_server(('localhost', 0)); socket.create_connection(s.getsockname()).close()"
    assert sandbox.python(code, timeout=60).ok
    routes = sandbox.run("tail -n +2 /proc/net/route", timeout=60)
    assert (routes.text, routes.ok) == ("", True)


def test_it_sees_none_of_the_hosts_variables_or_files(engine, root, tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "host-only")
    (tmp_path / "private").touch()
    with engine.start(Spec(root, env={"GIVEN": "given-value"})) as sandbox:
        assert sandbox.run("echo $GIVEN $HOST_ONLY", timeout=60).text == "given-value\n"
        for path in (tmp_path / "private", Path(__file__), "/var/run/docker.sock", "/etc/machine-id"):
            assert not sandbox.run(f"test -s {path} || test -S {path} || ls {tmp_path}", timeout=60).ok
        assert "given-value" not in sandbox.run("cat /proc/1/cmdline", timeout=60).text


def test_the_kernel_is_out_of_reach(sandbox):
    assert sandbox.run("for s in INT TERM STOP KILL; do kill -$s 1; done", timeout=60).ok
    for name in ("fd/1", "mem"):
        assert "Permission denied" in sandbox.run(f": >/proc/1/{name}", timeout=60).text
    assert sandbox.run("ls /proc/$$/fd; true", timeout=60).text.split() == ["0", "1", "2"]


def test_mounts(engine, root, workspace, tmp_path):
    (tmp_path / "pointer").write_text("fixed")
    (workspace.source / ".git").touch()
    if engine.owner:
        os.chown(tmp_path / "pointer", *engine.owner)
    with engine.start(Spec(root, (workspace, Mount(tmp_path / "pointer", "/workspace/.git")))) as sandbox:
        assert sandbox.run("echo made >new; cat .git", timeout=60).text == "fixed"
        for attempt in ("echo >.git", "rm .git", "mv .git other"):
            assert not sandbox.run(attempt, timeout=60).ok
    assert (workspace.source / "new").stat().st_uid == (engine.owner or [os.getuid()])[0]


def test_a_missing_mount_is_an_error(engine, root, tmp_path):
    with (
        pytest.raises(SandboxError, match="absent"),
        engine.start(Spec(root, (Mount(tmp_path / "absent", "/x"),))),
    ):
        pass
    assert not (tmp_path / "absent").exists()


def test_a_file_has_a_largest_size(engine, root):
    with engine.start(Spec(root, resources=Resources(file_size=2**20))) as sandbox:
        assert not sandbox.run("yes >big", timeout=60).ok
        assert sandbox.run("stat -c %s big", timeout=60).text == f"{2**20}\n"


@pytest.mark.parametrize(
    "command",
    [
        "for folder in . ~ /var/tmp /deps; do fallocate -l 20M $folder/big; done",
        "exec 3>/tmp/big; rm /tmp/big; fallocate -l 80M /dev/fd/3",
        "mkdir /tmp/shut; exec 3>/tmp/shut/big; chmod 0 /tmp/shut; fallocate -l 2G /dev/fd/3",
    ],
    ids=["spread", "deleted", "hidden"],
)
def test_a_sandbox_that_writes_more_than_its_allowance_ends(engine, root, workspace, command):
    with engine.start(Spec(root, (workspace,), resources=Resources(disk=64 * 2**20))) as sandbox:
        for _ in range(2):  # What it gives back, and what others write, is not counted.
            assert sandbox.run("fallocate -l 40M /tmp/a; sleep 0.15; rm /tmp/a", timeout=60).ok
        with pytest.raises(SandboxError, match="allows 64 MiB"):
            sandbox.run(f"{command}; sleep 30", timeout=60)


def test_processes_are_dead_once_the_context_is_left(engine, root, workspace, locked, eventually):
    with engine.start(Spec(root, (workspace,))) as sandbox:
        sandbox.python(f"import os; os.system('setsid {HOLD} &')", timeout=60)
        eventually(lambda: locked(workspace.source / "held"))
    assert not locked(workspace.source / "held")
    with pytest.raises(SandboxError):
        sandbox.run("true", timeout=60)


def test_kill_ends_a_request_under_way(engine, root, workspace, locked, eventually):
    with engine.start(Spec(root, (workspace,))) as sandbox, ThreadPoolExecutor() as threads:
        request = threads.submit(sandbox.run, HOLD, timeout=900)
        eventually(lambda: locked(workspace.source / "held"))
        sandbox.kill()
        sandbox.kill()
        assert isinstance(request.exception(), SandboxError)
        eventually(lambda: not locked(workspace.source / "held"))


def test_a_sandbox_ends_itself_in_time(engine, root):
    with engine.start(Spec(root, resources=Resources(seconds=0.3))) as sandbox, pytest.raises(SandboxError):
        sandbox.run("sleep 900", timeout=900)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_sandbox_dies_with_its_host(engine, cache, workspace, sandbox, locked, eventually, number):
    code = f"sandbox.python('import os; os.system(\"{HOLD}\")', timeout=900)"
    with host(engine, cache, workspace, code, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: locked(workspace.source / "held"))
        process.send_signal(number)
    eventually(lambda: not locked(workspace.source / "held"))
    engine.sweep()
    assert not list(cache.glob(f"scratch/{process.pid}-*"))
    assert sandbox.run("true", timeout=60).ok


def test_a_shell_on_a_pipe(engine, cache, workspace):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with host(engine, cache, workspace, "sys.exit(sandbox.terminal())", **pipes) as process:
        output, _ = process.communicate(b"echo $((6 * 7)) in $PWD; (exit 5)\n")
    assert b"42 in /workspace" in output
    assert process.returncode == 5


def test_a_shell_on_a_terminal(engine, cache, workspace, locked, eventually):
    keyboard, terminal = pty.openpty()
    with host(
        engine, cache, workspace, "sys.exit(sandbox.terminal())", stdin=terminal, stdout=terminal
    ) as process:
        os.write(keyboard, f"{HOLD}\n".encode())
        eventually(lambda: locked(workspace.source / "held"))
        os.write(keyboard, b"\x03")
        eventually(lambda: not locked(workspace.source / "held"))
        os.write(keyboard, b"exit 9\n")
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 9


ORDINARY_USER = """
import encodings, os, sys
if os.getuid() == 0:
    # Root's Python may lie in a private folder. Open descriptors keep its modules within reach.
    for folders in sys.path, encodings.__path__:
        folders[:] = [f"/proc/self/fd/{os.open(f, os.O_RDONLY)}" if os.path.isdir(f) else f for f in folders]
    socket = os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
    os.setgroups([os.stat(socket).st_gid])
    os.setgid(1234)
    os.setuid(1234)
from pathlib import Path
from sandboxes.engines import choose_engine
from sandboxes.protocol import *
home = Path("home").absolute()
(home / "workspace").mkdir(parents=True)
engine = choose_engine(sys.argv[1], home / "cache")
root = engine.system(System(), print)
layer = engine.layer(root + str(home), Spec(root), lambda box: box.run("mkdir /deps/a", timeout=60), print)
with engine.start(Spec(layer, (Mount(home / "workspace", WORKSPACE, True),))) as sandbox:
    done = sandbox.run("id -un && mkdir -p a/b /deps/a/b /tmp/a/b && chmod 0 /tmp/a", timeout=60)
assert done.ok, done
assert (home / "workspace/a/b").stat().st_uid == os.getuid()
assert not list(home.glob("cache/scratch/*"))
engine.drop_layers()
"""


def test_an_ordinary_user_owns_what_is_made(engine, root):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        shutil.copytree(Path(sandboxes.__file__).parent, Path(folder, "sandboxes"))
        env = os.environ | ({"HOME": f"{folder}/home"} if os.getuid() == 0 else {})
        done = subprocess.run(
            [sys.executable, "-c", ORDINARY_USER, engine.name],
            cwd=folder,
            env=env,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr


def test_health(engine, root):
    assert engine.health(Resources(memory=2**20), root).troubles == ()
    assert "less memory" in engine.health(Resources(memory=2**50)).troubles[0]
