"""The connection to a container engine, and what kind of engine it is."""

import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import docker
from docker.constants import MINIMUM_DOCKER_API_VERSION
from docker.credentials import StoreError
from docker.errors import APIError, DockerException, NotFound
from urllib3.exceptions import HTTPError

from sandboxes.host import UNPRIVILEGED
from sandboxes.protocol import SandboxError

_USUAL_SOCKET = "/var/run/docker.sock"
_PROBE_SECONDS, _CALL_SECONDS, BUILD_SECONDS = 30, 120, 3600


class Daemon:
    def __init__(self) -> None:
        self._address = ""
        try:
            self._address = _address()
            if self._address.startswith("unix://"):
                Path(self._address.removeprefix("unix://")).stat()  # The SDK leaks a socket when it fails.
            with closing(self._connect(MINIMUM_DOCKER_API_VERSION, _PROBE_SECONDS)) as probe:
                # The SDK's own way to learn the version has the engine run three programs.
                answer = probe.get(f"{probe.base_url}/_ping", timeout=_PROBE_SECONDS)
                self._version = answer.headers.get("Api-Version")
            self.api = self._connect(self._version, _CALL_SECONDS)
            weakref.finalize(self, self.api.close)
            self.info: dict[str, Any] = self.api.info()
        except (DockerException, OSError, ValueError) as error:
            raise SandboxError(_unreachable(error, self._address)) from None

        security = " ".join(self.info.get("SecurityOptions") or ())
        self.selinux = "name=selinux" in security
        self.podman = "BuildahVersion" in self.info
        desktop = sys.platform == "linux" and self.info.get("OperatingSystem") == "Docker Desktop"
        self.rootless = "name=rootless" in security or (desktop and "microsoft" not in os.uname().release)
        """The container's root is the invoking user, and every other uid is a stranger."""
        if self.info.get("OSType") != "linux":
            raise SandboxError("The Docker engine runs Windows containers. Switch it to Linux containers.")
        if "name=userns" in security:
            raise SandboxError(
                "The Docker engine remaps user ids (userns-remap), so a sandbox could not write to its "
                "worktree. Use rootless Docker, or `--sandbox bubblewrap`."
            )
        self.owner = UNPRIVILEGED if os.getuid() == 0 and not self.rootless else None
        self.user = (0, 0) if self.rootless else self.owner or (os.getuid(), os.getgid())
        self._network: str | None = None

    @property
    def network(self) -> str:
        """The way out for set-up: the bridge, or the host's network on an engine that has none."""
        if self._network is None:
            with explained("list its networks"):
                bridged = self.podman or any(n["Name"] == "bridge" for n in self.api.networks(["bridge"]))
            self._network = "bridge" if bridged else "host"
        return self._network

    @property
    def environment(self) -> dict[str, str]:
        """The variables that lead a client to this engine."""
        return os.environ | ({"DOCKER_HOST": self._address} if self._address.startswith("unix://") else {})

    def patient(self) -> "closing[docker.APIClient]":
        """A client for calls that move whole images."""
        return closing(self._connect(self._version, BUILD_SECONDS))

    def image(self, name: str) -> dict[str, Any] | None:
        """What the engine says of it, if it has it."""
        with explained(f"look up the image {name}"):
            try:
                return dict(self.api.inspect_image(name))  # type: ignore[no-untyped-call]
            except NotFound:
                return None

    def image_id(self, name: str) -> str | None:
        return (self.image(name) or {}).get("Id")

    def _connect(self, version: str | None, timeout: int) -> docker.APIClient:
        api = docker.from_env(version=version, timeout=timeout, environment=self.environment).api
        api.trust_env = False  # A proxy is for the internet, and looking for one slows every call.
        return api


@contextmanager
def explained(doing: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, StoreError, OSError, HTTPError) as error:  # The last: a stream was cut.
        raise SandboxError(f"Docker could not {doing}: {cause(error)}") from None


def cause(error: BaseException) -> str:
    if isinstance(error, APIError):
        return str(error.explanation or error)
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return getattr(error, "strerror", None) or str(error)


def failure_in(event: dict[str, Any]) -> str | None:
    """What went wrong, if this event of a pull or a build says so. The API has deprecated `error`."""
    message: str | None = (event.get("errorDetail") or {}).get("message") or event.get("error")
    return message


def _address() -> str:
    """DOCKER_HOST, the current context, or else where rootless Docker or Podman listens."""
    chosen = os.environ.get("DOCKER_HOST") or docker.ContextAPI.kwargs_from_context().get("base_url", "")
    if os.environ.get("DOCKER_HOST") or (chosen and not chosen.endswith(_USUAL_SOCKET)):
        return str(chosen)
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or "/run")
    sockets = (Path(_USUAL_SOCKET), folder / "docker.sock", folder / "podman/podman.sock")
    return f"unix://{next(filter(os.path.exists, sockets), _USUAL_SOCKET)}"


def _unreachable(error: BaseException, address: str) -> str:
    reason = cause(error)
    advice = (
        "Add yourself to the `docker` group and log in again, or use rootless Docker."
        if "Permission denied" in reason
        else "Start it (Docker Desktop, or `sudo systemctl start docker`), or install Docker or Podman."
    )
    return f"No Docker engine answers{f' at {address}' if address else ''} ({reason}). {advice}"
