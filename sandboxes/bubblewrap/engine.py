"""The bubblewrap engine."""

import fcntl
import os
import platform
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sandboxes.bubblewrap import folders
from sandboxes.bubblewrap.command import PATH, Launch, command, program
from sandboxes.bubblewrap.roots import Root, Roots
from sandboxes.bubblewrap.seccomp import seccomp_filter
from sandboxes.channel import PlainChannel
from sandboxes.host import HOST_NETWORK, KEPT, UNPRIVILEGED, building, digest, is_running, mount_troubles
from sandboxes.protocol import EngineName, Health, Mount, Resources, Sandbox, SandboxError, Spec, System, Tell
from sandboxes.session import KERNEL_ARGUMENTS, Session

_USE_DOCKER = "bubblewrap has no images, so it cannot run {}. Start Docker and use `--sandbox docker`."


class Bubblewrap:
    name: EngineName = "bubblewrap"
    host_network = True

    def __init__(self, cache: Path) -> None:
        if platform.system() != "Linux":
            raise SandboxError("bubblewrap needs Linux. Use Docker.")
        self.owner = UNPRIVILEGED if os.getuid() == 0 else None
        self._user = self.owner or (os.getuid(), os.getgid())
        self._cache, self._roots = cache, Roots(cache / "roots")
        self._scratches = cache / "scratch"
        self._scratches.mkdir(mode=0o700, exist_ok=True)
        self._overlay = self._trouble(overlay=True) is None
        if not self._overlay and (trouble := self._trouble(overlay=False)):
            raise SandboxError(
                f"bubblewrap cannot make a sandbox here ({trouble}). It needs unprivileged user namespaces: "
                "allow them (on Ubuntu, with an AppArmor profile for bwrap), or use Docker."
            )

    def system(self, system: System, tell: Tell) -> str:
        if system.image:
            raise SandboxError(_USE_DOCKER.format(f"the image {system.image}"))
        if own := [recipe for recipe in system.recipes if not recipe.takes_base]:
            raise SandboxError(_USE_DOCKER.format(f"the Dockerfile {own[0].dockerfile.name}"))
        prefixes = tuple(dict.fromkeys(system.prefixes))
        for prefix in prefixes:
            if not prefix.is_dir():
                raise SandboxError(f"Cannot show {prefix} to the sandbox: it is not a folder.")
            if any(
                private.resolve().is_relative_to(prefix.resolve()) for private in (Path.home(), self._cache)
            ):
                raise SandboxError(f"Will not show {prefix} to the sandbox: it holds your own files.")
        stamps = [(str(prefix), prefix.stat().st_mtime_ns) for prefix in prefixes]
        name = f"system-{digest(stamps, _release())}"
        return self._once(name, prefixes, lambda _: None, tell)

    def layer(self, key: str, spec: Spec, build: Callable[[Sandbox], None], tell: Tell) -> str:
        def fill(files: Path) -> None:
            if spec.network:
                tell(HOST_NETWORK.format("bubblewrap has no bridge"))
            with self._scratch() as scratch:
                with self._sandbox(spec, scratch, overlay=False) as sandbox:
                    build(sandbox)
                # Nothing else is kept: a link where a later sandbox has a mount would be followed.
                folders.make(scratch / "root", self._user)
                for kept in (scratch / "root" / name for name in KEPT):
                    if kept.is_dir() and not kept.is_symlink():
                        kept.chmod(0o755)
                        kept.rename(files / kept.name)

        return self._once(f"layer-{digest(key)}", self._roots.get(spec.root).prefixes, fill, tell)

    def cached(self, key: str) -> str | None:
        found = self._roots.find(f"layer-{digest(key)}")
        return found.id if found else None

    @contextmanager
    def start(self, spec: Spec) -> Iterator[Sandbox]:
        with self._scratch() as scratch, self._sandbox(spec, scratch, self._overlay) as sandbox:
            yield sandbox

    def health(self, resources: Resources, root: str | None = None) -> Health:
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        views = "overlays" if self._overlay else "copies"
        version = subprocess.check_output([program("bwrap"), "--version"], text=True).strip()
        summary = f"{version}, dependencies as {views}, {os.cpu_count()} CPUs, {memory / 2**30:.1f} GB"
        troubles = mount_troubles(self, self._cache, root) if root else []
        if memory < resources.memory:
            troubles.append(
                f"This machine has less memory than the {resources.memory / 2**30:.1f} GB that one sandbox "
                "may use. Lower the `memory` setting."
            )
        return Health(summary, tuple(troubles))

    def sweep(self) -> int:
        strays = [path for path in self._scratches.iterdir() if not is_running(int(path.name.split("-")[0]))]
        for stray in strays:
            folders.remove(stray)
        return len(strays)

    def drop_layers(self) -> int:
        dropped = 0
        for folder in self._roots.folder.glob("layer-*"):
            with (
                suppress(BlockingIOError, FileNotFoundError),
                _lock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB),
                self._scratch() as scratch,
            ):
                folder.rename(scratch / "dropped")
                dropped += 1
        return dropped

    def _once(self, name: str, prefixes: tuple[Path, ...], fill: Callable[[Path], None], tell: Tell) -> str:
        if not self._roots.find(name):
            with building(str(self._roots.folder / name), tell), self._scratch() as scratch:
                if not self._roots.find(name):
                    (scratch / "draft/files").mkdir(parents=True)
                    fill(scratch / "draft/files")
                    self._roots.publish(scratch / "draft", name, prefixes)
        return self._roots.get(name).id

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        scratch = Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=self._scratches))
        try:
            yield scratch
        finally:
            folders.remove(scratch)

    @contextmanager
    def _sandbox(self, spec: Spec, scratch: Path, overlay: bool) -> Iterator[Sandbox]:
        if spec.services:
            raise SandboxError(_USE_DOCKER.format(f"the service {spec.services[0].name}"))
        root = self._roots.get(spec.root)
        path = ":".join([*(f"{p}/bin" for p in root.prefixes if (p / "bin").is_dir()), PATH])
        shown = [Mount(prefix, str(prefix)) for prefix in root.prefixes if not prefix.is_relative_to("/usr")]
        private = (Path("/usr/src"), Path.home().resolve(), self._cache.resolve().parent)
        hidden = [
            Mount(scratch / "empty", str(p)) for p in private if Path("/usr") in p.parents and p.is_dir()
        ]
        mounts = (*shown, *hidden, *spec.mounts, Mount(scratch / "shm", "/dev/shm", writable=True))
        launch = Launch(scratch, mounts, (_python(root), *KERNEL_ARGUMENTS), spec.network, overlay)
        with ExitStack() as stack:
            stack.enter_context(_lock(root.folder, fcntl.LOCK_SH))
            self._lay_out(launch, root.files)
            ours, theirs = socket.socketpair()
            stack.enter_context(ours)
            with theirs, (scratch / "errors").open("wb") as errors:
                process = self._spawn(launch, path, theirs.fileno(), errors.fileno())
            stack.callback(process.wait)
            session = Session(PlainChannel(ours, scratch / "errors"), lambda: _kill(process))
            stack.callback(session.close)
            session.boot(spec, spec.resources.counted)
            yield session

    def _lay_out(self, launch: Launch, files: Path) -> None:
        """The sandbox's own view of a layer's files."""
        scratch = launch.scratch
        folders.make(scratch / "shm", self._user)
        folders.make(scratch / "empty", self._user)
        if launch.overlay:
            (scratch / "lower").symlink_to(files)
            (scratch / "work").mkdir()
            (scratch / "root").mkdir()
        else:
            folders.copy(files, scratch / "root")
        folders.furnish(scratch / ("upper" if launch.overlay else "root"), self._user)

    def _trouble(self, overlay: bool) -> str | None:
        """Why a sandbox cannot start this way, if it cannot."""
        with self._scratch() as scratch:
            launch = Launch(scratch, (), ("/bin/sh", "-c", ":"), overlay=overlay)
            self._lay_out(launch, scratch / "empty")
            with self._spawn(launch, PATH, subprocess.DEVNULL, subprocess.PIPE) as process:
                errors = process.communicate()[1]
        return errors.decode(errors="replace").strip() if process.returncode else None

    def _spawn(self, launch: Launch, path: str, channel: int, errors: int) -> subprocess.Popen[bytes]:
        (launch.scratch / "seccomp").write_bytes(seccomp_filter())
        with (launch.scratch / "seccomp").open("rb") as seccomp:
            return subprocess.Popen(
                command(launch, self.owner, seccomp.fileno()),
                cwd=launch.scratch,
                env={"PATH": path},
                stdin=channel,
                stdout=channel,
                stderr=errors,
                pass_fds=[seccomp.fileno()],
                start_new_session=True,  # Away from the user's terminal, and a group that can be killed.
            )


def _python(root: Root) -> str:
    """For the kernel: the system's, or else a toolchain's."""
    for prefix in (Path("/usr"), Path("/usr/local"), *root.prefixes):
        if os.access(prefix / "bin/python3", os.X_OK):
            return str(prefix / "bin/python3")
    raise SandboxError("The sandbox itself runs on the system's Python. Run `sudo apt-get install python3`.")


def _release() -> dict[str, str]:
    with suppress(OSError):
        return platform.freedesktop_os_release()
    return {}


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def _lock(folder: Path, operation: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)
