"""One sandbox's containers: the boundary, in the engine's terms."""

import os
import shlex
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from docker.errors import APIError, DockerException
from docker.types import LogConfig
from docker.utils import parse_repository_tag

from sandboxes.channel import MultiplexedChannel
from sandboxes.docker.daemon import Daemon, explained
from sandboxes.host import HOSTNAME, HOSTS, digest
from sandboxes.protocol import WORKSPACE, Mount, Resources, SandboxError, Service, Spec
from sandboxes.session import KERNEL_ARGUMENTS, Session

CACHE_LABEL, PID_LABEL = "runner.cache", "runner.pid"
_PYTHON = "/.sandbox/python"
_ROOT_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID"]
"""What a package manager, or a database's entry point, needs of root."""
_OUTPUT = {"stdout": 1, "stderr": 1, "stream": 1}
_WAIT_SECONDS = 120


class Containers:
    def __init__(self, daemon: Daemon, cache: Path, runtime: str | None) -> None:
        self._daemon, self._api, self._runtime = daemon, daemon.api, runtime
        self._private = cache.parent
        self.labels = {CACHE_LABEL: digest(socket.gethostname(), str(cache))}
        self._hosts = Mount(cache / f"hosts-{digest(HOSTS)}", "/etc/hosts")
        if not self._hosts.source.exists():
            with os.fdopen(os.open(self._hosts.source, os.O_WRONLY | os.O_CREAT), "w") as file:
                file.write(HOSTS)
                os.fchmod(file.fileno(), 0o644)

    @contextmanager
    def sandbox(self, spec: Spec, *, as_root: bool = False) -> Iterator[tuple[str, Session]]:
        """A container's id and the session with its kernel."""
        with ExitStack() as stack:
            with explained("start a sandbox"):
                container = self._create(spec, as_root)
                try:
                    # Attached first: the engine closes the kernel's input when this client is gone.
                    streams = _OUTPUT | {"stdin": 1}
                    connection = stack.enter_context(_socket_of(self._api.attach_socket(container, streams)))
                    self._api.start(container)
                except BaseException:
                    self.remove(container)
                    raise
            session = Session(MultiplexedChannel(connection), lambda: self.remove(container))
            services = stack.enter_context(ExitStack())
            stack.callback(session.close)
            session.boot(spec, self._unenforced(spec.resources))
            if spec.services:
                services.enter_context(self._services(spec, container))
            yield container, session

    def alter(self, image: str, command: list[str], tag: str) -> None:
        """Keep what a command of root's makes of an image, offline and within a sandbox's limits."""
        host_config = self._host_config(Resources(), network_mode="none", cap_add=_ROOT_CAPABILITIES)
        with explained("run a command"), ExitStack() as stack:
            container = self._api.create_container(
                image, command, entrypoint=[""], user="0:0", host_config=host_config, **self._common()
            )["Id"]
            stack.callback(self.remove, container)
            with _socket_of(self._api.attach_socket(container, _OUTPUT)) as output:
                self._api.start(container)
                log = MultiplexedChannel(output).remainder(time.monotonic() + _WAIT_SECONDS)
            if self._api.wait(container, timeout=_WAIT_SECONDS)["StatusCode"]:
                raise SandboxError(log.strip())
            # Unlike a layer, it belongs to no one cache.
            self.commit(container, tag, f"LABEL {CACHE_LABEL}=shared", 'CMD ["/bin/sh"]')

    def commit(self, container: str, tag: str, *changes: str) -> None:
        with explained("keep an image"), self._daemon.patient() as api:
            api.commit(container, *parse_repository_tag(tag), changes=list(changes))

    def remove(self, container: str) -> None:
        with suppress(DockerException, OSError):  # It is gone already, or the engine is.
            self._api.remove_container(container, force=True, v=True)

    def _create(self, spec: Spec, as_root: bool) -> str:
        uid, gid = (0, 0) if as_root else self._daemon.user
        if spec.network and spec.services and self._daemon.network == "host":
            raise SandboxError(
                "Services would listen on this machine's own network, because the engine has no bridge. "
                "Take away the network grant, or give the engine a bridge."
            )
        host_config = self._host_config(
            spec.resources,
            binds=self._binds(spec.mounts if spec.network else (*spec.mounts, self._hosts)),
            network_mode=self._daemon.network if spec.network else "none",
            cap_add=_ROOT_CAPABILITIES if as_root else None,
            auto_remove=True,
            init=False,
        )
        created = self._api.create_container(
            spec.root,
            entrypoint=[_PYTHON],
            command=list(KERNEL_ARGUMENTS),
            user=f"{uid}:{gid}",
            working_dir=WORKSPACE,
            hostname=None if spec.network else HOSTNAME,
            stdin_open=True,
            network_disabled=not spec.network,  # Halves the start-up, and leaves /etc/hosts empty.
            host_config=host_config,
            **self._common(),
        )
        return str(created["Id"])

    @contextmanager
    def _services(self, spec: Spec, sandbox: str) -> Iterator[None]:
        """Their processes go under a kernel, so that they die with it, whatever became of us. That is a
        second one, with no mounts: under the sandbox's own, root would find the worktree through /proc."""
        with ExitStack() as stack:
            stack.callback(self.remove, sandbox)  # Podman leaves a container that others have joined.
            keeper, _ = stack.enter_context(self.sandbox(Spec(spec.root, resources=spec.resources)))
            stack.callback(self.remove, keeper)
            for service in spec.services:
                stack.enter_context(self._service(service, spec, sandbox, keeper))
            yield

    @contextmanager
    def _service(self, service: Service, spec: Spec, sandbox: str, keeper: str) -> Iterator[None]:
        try:
            command = shlex.split(service.command or "") or None
        except ValueError as error:
            raise SandboxError(f"The command of the service {service.name} is not valid: {error}.") from None
        host_config = self._host_config(
            spec.resources,
            binds=self._binds(() if spec.network else (self._hosts,)),
            network_mode=f"container:{sandbox}",
            pid_mode=f"container:{keeper}",
            cap_add=[*_ROOT_CAPABILITIES, "NET_BIND_SERVICE"],
            auto_remove=True,
        )
        doing = f"start the service {service.name}"
        with explained(doing):
            container = self._api.create_container(
                service.image,
                command=command,
                environment=dict(service.env),
                host_config=host_config,
                **self._common(),
            )["Id"]
        try:
            with explained(doing), _socket_of(self._api.attach_socket(container, _OUTPUT)) as log:
                self._api.start(container)
                self._await(service, container, log)
            yield
        finally:
            self.remove(container)

    def _await(self, service: Service, container: str, log: socket.socket) -> None:
        deadline = time.monotonic() + _WAIT_SECONDS
        trouble = f"was not ready after {_WAIT_SECONDS} seconds"
        try:
            while time.monotonic() < deadline:
                if self._succeeds(container, service.ready, deadline):
                    return
                time.sleep(0.1)
        except APIError:
            trouble = "exited before it was ready"
        words = MultiplexedChannel(log).remainder(time.monotonic() + 0.5)
        raise SandboxError(
            f"The service {service.name} {trouble} (`{service.ready}`). Its log ends:\n{words}"
        )

    def _succeeds(self, container: str, command: str, deadline: float) -> bool:
        """The engine may never close the output of a command whose container has died, so it is asked too."""
        probe = self._api.exec_create(container, ["/bin/sh", "-c", command])["Id"]
        with _socket_of(self._api.exec_start(probe, socket=True)) as output:
            while time.monotonic() < deadline:
                MultiplexedChannel(output).remainder(time.monotonic() + 0.5)
                state = self._api.exec_inspect(probe)
                if not state["Running"] and state["ExitCode"] is not None:
                    return bool(state["ExitCode"] == 0)
                time.sleep(0.02)
        return False

    def _common(self) -> dict[str, Any]:
        labels = self.labels | {PID_LABEL: str(os.getpid())}
        return {"labels": labels, "healthcheck": {"test": ["NONE"]}, "use_config_proxy": False}

    def _host_config(self, resources: Resources, **settings: Any) -> Any:
        info = self._daemon.info
        if info.get("MemoryLimit"):
            settings["mem_limit"] = resources.memory
        if info.get("MemoryLimit") and info.get("SwapLimit"):
            settings["memswap_limit"] = resources.memory
        if info.get("PidsLimit"):
            settings["pids_limit"] = resources.processes
        if info.get("CpuCfsQuota") and resources.cpus < info["NCPU"]:
            settings["nano_cpus"] = int(resources.cpus * 1e9)
        return self._api.create_host_config(
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            shm_size=resources.memory // 4,
            runtime=self._runtime,
            log_config=LogConfig(type="none"),
            **settings,
        )

    def _unenforced(self, resources: Resources) -> dict[str, int]:
        """A rootless engine may have no control groups. The kernel then does what it can."""
        features = {"memory": "MemoryLimit", "processes": "PidsLimit", "cpus": "CpuCfsQuota"}
        return {name: n for name, n in resources.counted.items() if not self._daemon.info.get(features[name])}

    def _binds(self, mounts: Sequence[Mount]) -> list[str]:
        for mount in mounts:
            if not mount.source.exists():  # The engine would make it, as root.
                raise SandboxError(f"Cannot mount {mount.source}: it does not exist.")
            if ":" in str(mount.source):
                raise SandboxError(f"Docker cannot mount {mount.source}: its path has a colon.")
        return [f"{m.source}:{m.target}:{'rw' if m.writable else 'ro'}{self._label(m)}" for m in mounts]

    def _label(self, mount: Mount) -> str:
        """SELinux relabels the host's files, so only those in the private folder that holds the cache."""
        return ",z" if self._daemon.selinux and mount.source.is_relative_to(self._private) else ""


@contextmanager
def _socket_of(attached: Any) -> Iterator[socket.socket]:
    """The SDK gives a read-only wrapper for a plain connection, and the socket itself for TLS."""
    try:
        connection = getattr(attached, "_sock", attached)
        if not isinstance(connection, socket.socket):
            raise SandboxError("The Docker engine is on another machine, so it cannot mount the worktree.")
        yield connection
    finally:
        if response := getattr(attached, "_response", None):
            response.close()
        attached.close()
