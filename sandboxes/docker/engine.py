"""The Docker engine."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from docker.errors import APIError

from sandboxes.docker.containers import CACHE_LABEL, PID_LABEL, Containers
from sandboxes.docker.daemon import Daemon, explained
from sandboxes.docker.images import Images
from sandboxes.host import HOST_NETWORK, KEPT, digest, is_running, mount_troubles
from sandboxes.protocol import (
    WORKSPACE,
    EngineName,
    Health,
    Mount,
    Resources,
    Sandbox,
    SandboxError,
    Spec,
    System,
    Tell,
)

_EMPTIED = ("/tmp", "/var/tmp", WORKSPACE)
_ORIGINALS = "/.sandbox/originals"
_CHORE_SECONDS = 1800


class Docker:
    name: EngineName = "docker"

    def __init__(self, cache: Path, runtime: str | None = None) -> None:
        self._daemon, self._cache, self._runtime = Daemon(), cache, runtime
        self.owner = self._daemon.owner
        if runtime and runtime not in (known := self._daemon.info.get("Runtimes") or {}):
            raise SandboxError(f"The Docker engine has no runtime {runtime}. It has {', '.join(known)}.")
        cache.mkdir(parents=True, exist_ok=True)
        self._containers = Containers(self._daemon, cache, runtime)
        self._images = Images(self._daemon, self._containers, cache)

    @property
    def host_network(self) -> bool:
        return self._daemon.network == "host"

    def system(self, system: System, tell: Tell) -> str:
        return self._images.system(system, tell)

    def layer(self, key: str, spec: Spec, build: Callable[[Sandbox], None], tell: Tell) -> str:
        def commit(tag: str) -> None:
            if spec.network and self.host_network:
                tell(HOST_NETWORK.format("the engine has no bridge"))
            with self._workshop(spec) as (container, sandbox):
                build(sandbox)
                _chore(sandbox, self._tidying(spec))
                self._containers.commit(container, tag)

        return self._images.once(self._tag(key), commit, tell)

    def cached(self, key: str) -> str | None:
        return self._daemon.image_id(self._tag(key))

    @contextmanager
    def start(self, spec: Spec) -> Iterator[Sandbox]:
        with self._containers.sandbox(self._with_service_images(spec)) as (_, sandbox):
            yield sandbox

    def health(self, resources: Resources, root: str | None = None) -> Health:
        info, troubles = self._daemon.info, []
        traits = [
            f"{'Podman' if self._daemon.podman else 'Docker'} {info['ServerVersion']}",
            *(["rootless"] if self._daemon.rootless else []),
            *([f"runtime {self._runtime}"] if self._runtime else []),
            f"{info['NCPU']} CPUs",
            f"{info['MemTotal'] / 2**30:.1f} GB",
        ]
        if info["MemTotal"] < resources.memory:
            troubles.append(
                f"The engine has less memory than the {resources.memory / 2**30:.1f} GB that one sandbox "
                "may use. Give it more (in Docker Desktop: Settings, Resources)."
            )
        if root:
            troubles += mount_troubles(self, self._cache, root)
        return Health(", ".join(traits), tuple(troubles))

    def sweep(self) -> int:
        with explained("list containers"):
            ours = self._daemon.api.containers(all=True, filters={"label": self._label})
        strays = [found["Id"] for found in ours if not is_running(int(found["Labels"][PID_LABEL]))]
        for container in strays:
            self._containers.remove(container)
        return len(strays)

    def drop_layers(self) -> int:
        dropped = 0
        with explained("remove layers"):
            layers = self._daemon.api.images(filters={"label": self._label})
            for layer in sorted(layers, key=lambda found: -found["Created"]):
                try:
                    self._daemon.api.remove_image(layer["Id"])
                except APIError:  # In use.
                    continue
                dropped += 1
        return dropped

    @property
    def _label(self) -> str:
        return f"{CACHE_LABEL}={self._containers.labels[CACHE_LABEL]}"

    def _tag(self, key: str) -> str:
        return f"runner-layer:{digest(key, self._daemon.user)}"

    def _with_service_images(self, spec: Spec) -> Spec:
        pulled = (replace(one, image=self._images.pull(one.image, lambda _: None)) for one in spec.services)
        return replace(spec, services=tuple(pulled))

    @contextmanager
    def _workshop(self, spec: Spec) -> Iterator[tuple[str, Sandbox]]:
        """A sandbox where root can install packages. Root gets copies of what it may write to."""
        copied = _copied(spec)
        originals = [Mount(mount.source, f"{_ORIGINALS}/{n}") for n, mount in enumerate(copied)]
        mounts = (*(mount for mount in spec.mounts if mount not in copied), *originals)
        spec = self._with_service_images(replace(spec, mounts=mounts))
        with self._containers.sandbox(spec, as_root=True) as (container, sandbox):
            steps = [f"chown 0:0 {WORKSPACE}"]
            for mount, original in zip(copied, originals, strict=True):
                target = shlex.quote(mount.target)
                steps.append(
                    f"mkdir -p {target} && cp -RPp {original.target}/. {target} && chown -hR 0:0 {target}"
                    if mount.source.is_dir()
                    else f'mkdir -p "$(dirname {target})" && cp {original.target} {target}'
                )
            _chore(sandbox, steps)
            yield container, sandbox

    def _tidying(self, spec: Spec) -> list[str]:
        """Take out what the spec brought in, and hand the dependencies to the sandbox's user."""
        uid, gid = self._daemon.user
        hand_over = f"! -user {uid} -exec chown -h {uid}:{gid} {{}} +"
        mounted = [PurePosixPath(mount.target) for mount in spec.mounts if mount not in _copied(spec)]
        standing = [
            *map(PurePosixPath, _EMPTIED),
            *mounted,
            *(parent for path in mounted for parent in path.parents),
        ]
        emptied = shlex.join({*_EMPTIED, *(mount.target for mount in spec.mounts if mount.writable)})
        return [
            f"mkdir -p {emptied} && chmod 1777 /tmp /var/tmp && chown {uid}:{gid} {WORKSPACE}",
            f"find {emptied} -xdev -depth {_except(standing)} -delete",
            *(
                f"if [ -d /{name} ]; then find /{name} -xdev {_except(mounted)} {hand_over}; fi"
                for name in KEPT
            ),
        ]


def _except(paths: Sequence[PurePosixPath]) -> str:
    return " ".join(f"! -path {shlex.quote(str(path))}" for path in paths)


def _copied(spec: Spec) -> list[Mount]:
    """The writable mounts, and those that lie inside them."""
    writable = [mount.target for mount in spec.mounts if mount.writable]
    inside = [m for m in spec.mounts if any(PurePosixPath(m.target).is_relative_to(top) for top in writable)]
    return sorted(inside, key=lambda mount: mount.target)


def _chore(sandbox: Sandbox, steps: list[str]) -> None:
    """With the system's own programs, whatever set-up has put on PATH."""
    done = sandbox.run(" && ".join(steps), timeout=_CHORE_SECONDS, env={"PATH": "/usr/bin:/bin"}, keep=2000)
    if not done.ok:
        raise SandboxError(f"Could not make a layer: {done.text}")
