"""What both engines need of the machine that they run on."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sandboxes.protocol import WORKSPACE, Engine, Mount, SandboxError, Spec, Tell

UNPRIVILEGED = (64000, 64000)
"""Who sandboxes run as when root starts them. Not `nobody`, whose files other services share."""
HOSTNAME = "sandbox"
HOSTS = f"127.0.0.1 localhost {HOSTNAME}\n::1 ip6-localhost ip6-loopback\n"
KEPT = ("deps", "node_modules")
"""The folders of a layer's root that belong to the sandbox's user."""
HOST_NETWORK = "Set-up uses this machine's own network, because {}."


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


@contextmanager
def building(name: str, tell: Tell) -> Iterator[None]:
    """A lock for all of this user's processes, whatever their cache, since they share the engine's images."""
    import filelock

    lock = filelock.FileLock(Path(tempfile.gettempdir(), f"runner-{os.getuid()}-{digest(name)}.lock"))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        tell("Waiting for another run, which is building the same thing.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def mount_troubles(engine: Engine, cache: Path, root: str) -> list[str]:
    """An engine in a virtual machine, or on another host, mounts an empty folder and reports no error."""
    with tempfile.TemporaryDirectory(dir=cache) as folder:
        if engine.owner:
            os.chown(folder, *engine.owner)
        try:
            with engine.start(Spec(root, (Mount(Path(folder), WORKSPACE, writable=True),))) as sandbox:
                sandbox.write({"probe": b""})
            if Path(folder, "probe").exists():
                return []
            cause = "what a sandbox writes there does not arrive"
        except SandboxError as error:
            cause = str(error)
    return [
        f"The engine cannot mount folders under {cache} ({cause}). Share that folder with the engine, "
        "or set RUNNER_HOME to one that is shared."
    ]
