"""What every sandbox offers. A failed command is data; a dead sandbox is an exception."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

WORKSPACE = "/workspace"
DEPENDENCIES = "/deps"
"""The folder that a layer keeps on every engine. Each sandbox has its own writable view of it."""

EngineName = Literal["docker", "bubblewrap"]
Tell = Callable[[str], None]
"""Passes a line of progress on to the user."""
HostFunction = Callable[..., Any]
"""Runs on the host when sandboxed code asks. Its keyword arguments are untrusted JSON; it returns JSON."""


class SandboxError(Exception):
    """The engine or the sandbox is gone, or cannot do what was asked."""


class Refusal(Exception):
    """Raised by a host function; sandboxed code gets the message as an exception."""


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False


@dataclass(frozen=True)
class Resources:
    memory: int = 4 * 2**30
    cpus: float = 4
    processes: int = 1024
    disk: int = 20 * 2**30
    """For all that it writes, in its mounts or its root. Beyond this it ends."""
    file_size: int = 16 * 2**30
    seconds: float = 24 * 3600
    """The sandbox ends itself after this long, whatever became of the host."""

    @property
    def counted(self) -> dict[str, int]:
        """The limits that a control group would enforce, as whole numbers."""
        return {"memory": self.memory, "processes": self.processes, "cpus": math.ceil(self.cpus)}


@dataclass(frozen=True)
class Service:
    """A container that answers on the sandbox's localhost and reaches nothing else."""

    name: str
    image: str
    ready: str
    """A command that exits 0 inside the service once it answers."""
    command: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    """A Dockerfile. One of ours has no context, and takes the image to build on as its `BASE` argument."""

    dockerfile: Path
    context: Path | None = None
    args: Mapping[str, str] = field(default_factory=dict)
    target: str | None = None

    @property
    def takes_base(self) -> bool:
        """One of ours, rather than a Dockerfile that names its own base."""
        return self.context is None


@dataclass(frozen=True)
class System:
    """The programs that a sandbox starts from."""

    image: str | None = None
    """The user's own image, used as it is."""
    base: str | None = None
    """An official image for the recipes. Debian's packages stand in where no registry answers."""
    debian: str = "bookworm"
    recipes: tuple[Recipe, ...] = ()
    """Built in order, each on the one before."""
    prefixes: tuple[Path, ...] = ()
    """Where the host has the same programs: an engine without images shows these folders read-only."""


@dataclass(frozen=True)
class Spec:
    root: str
    """From `Engine.system` or `Engine.layer`. It changes whenever the content does."""
    mounts: tuple[Mount, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    path: tuple[str, ...] = ()
    """Folders to put before the root's own PATH."""
    network: bool = False
    resources: Resources = Resources()
    services: tuple[Service, ...] = ()


@dataclass(frozen=True)
class Output:
    text: str
    """Standard output and error as they came, cut to head and tail with a marker."""
    status: int
    """The exit status, or 128 plus a signal. For Python: 0, 1 after an exception, or how the worker ended."""
    seconds: float
    timed_out: bool = False
    restarted: bool = False
    """The Python worker was replaced, so its variables are gone."""

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.timed_out


@dataclass(frozen=True)
class Health:
    summary: str
    """What the engine is, in a line."""
    troubles: tuple[str, ...] = ()
    """Each names a cause and the way forward."""


class Sandbox(Protocol):
    """One request at a time. The working directory is the workspace."""

    def run(
        self, command: str, *, timeout: float, env: Mapping[str, str] | None = None, keep: int = 20_000
    ) -> Output:
        """Run a shell command, keeping at most `keep` bytes of what it prints.
        No process that it starts outlives it."""

    def python(self, code: str, *, timeout: float, keep: int = 20_000) -> Output:
        """Run Python in the long-lived worker. Time spent in host functions is not counted."""

    def define(self, source: str, functions: Mapping[str, HostFunction]) -> None:
        """Run `source` in this and every later worker. It may use `call_host(name, **arguments)`."""

    def read(self, path: str, *, limit: int) -> bytes | None:
        """A regular file's content, or None if it is missing, a link or larger than `limit`."""

    def write(self, files: Mapping[str, bytes]) -> None:
        """Write files, making their folders."""

    def terminal(self) -> int:
        """Lend this process's standard input and output to an interactive shell. Returns its exit status."""

    def kill(self) -> None:
        """End the sandbox now, from any thread. A request under way raises `SandboxError`."""


class Engine(Protocol):
    """Safe to share between threads."""

    name: EngineName
    owner: tuple[int, int] | None
    """The uid and gid that must own writable mounts, when that is not the invoking user."""

    @property
    def host_network(self) -> bool:
        """`Spec.network` gives the host's own network, its localhost included, rather than a bridge."""

    def system(self, system: System, tell: Tell) -> str:
        """The root for these programs, fetched or built once."""

    def layer(self, key: str, spec: Spec, build: Callable[[Sandbox], None], tell: Tell) -> str:
        """The root that `build` leaves when run on `spec`. It is built once per key, even by concurrent
        processes, and holds nothing of the spec's variables or mounts. If `build` raises, nothing is kept."""

    def cached(self, key: str) -> str | None:
        """The layer with this key, if it has been built. A key must cover the root that it is built on."""

    def start(self, spec: Spec) -> AbstractContextManager[Sandbox]: ...

    def health(self, resources: Resources, root: str | None = None) -> Health:
        """Given a root, this also tries a sandbox with a mount."""

    def sweep(self) -> int:
        """Remove the sandboxes that dead processes left behind, and count them."""

    def drop_layers(self) -> int:
        """Remove the layers that were built through this cache and are not in use, and count them."""
