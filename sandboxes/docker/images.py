"""Images, named by what went into them, so that any cache finds them again."""

import hashlib
import os
import re
import tempfile
from collections import deque
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from docker.errors import APIError
from docker.utils import exclude_paths, parse_repository_tag, tar

from sandboxes.docker import debian
from sandboxes.docker.daemon import Daemon, cause, explained
from sandboxes.host import HOST_NETWORK, building, digest
from sandboxes.protocol import Recipe, SandboxError, System

Tell = Callable[[str], None]
_FITTING = Path(__file__).parent / "fitting"
_DOCKERFILE = ".runner.Dockerfile"
_PROXIES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
"""The engine keeps build arguments of these names out of an image and its history."""
_REGISTRY_REFUSAL = re.compile("manifest unknown|matching manifest|: not found|access denied|toomanyreq")


class Images:
    def __init__(self, daemon: Daemon, cache: Path) -> None:
        self._daemon, self._cache = daemon, cache

    def system(self, system: System, tell: Tell) -> str:
        image = self.pull(system.image, tell) if system.image else None
        steps = [_fingerprint(recipe) for recipe in system.recipes]
        start = image or (system.base, system.debian, debian.PACKAGES)
        fitting = _fingerprint(Recipe(_FITTING / "Dockerfile", _FITTING))

        def build(tag: str) -> None:
            base = system.image
            if not base and (not system.recipes or system.recipes[0].takes_base):
                base = self._base(system, tell)
            for count, recipe in enumerate(system.recipes, 1):
                step = f"runner-step:{digest(start, steps[:count])}"
                self.once(step, lambda tag: self._build(recipe, base, tag, tell), tell)  # noqa: B023
                base = step
            assert base
            self._fit(base, tag)

        return self.once(f"runner-system:{digest(start, steps, fitting, self._daemon.user)}", build, tell)

    def once(self, tag: str, build: Callable[[str], None], tell: Tell) -> str:
        """The id of the image with this tag, which `build` makes if nobody has."""
        if found := self._daemon.image_id(tag):
            return found
        with building(tag, tell):
            if not self._daemon.image_id(tag):
                build(tag)
        if found := self._daemon.image_id(tag):
            return found
        raise SandboxError(f"The image {tag} was removed as soon as it was made.")

    def pull(self, name: str, tell: Tell) -> str:
        def fetch(_: str) -> None:
            tell(f"Pulling the image {name}.")
            if failure := self._download(name):
                raise SandboxError(
                    f"The image {name} is not here and cannot be pulled: {failure}\n"
                    "Check its name, and `docker login` if it is private."
                )

        return self.once(name, fetch, tell)

    def _download(self, name: str) -> str | None:
        """Why it failed, if it did."""
        with explained(f"pull {name}"), self._daemon.patient() as api:
            try:
                events = api.pull(name, stream=True, decode=True)
                return next((str(event["error"]) for event in list(events) if "error" in event), None)
            except APIError as error:
                return cause(error)

    def _base(self, system: System, tell: Tell) -> str:
        official = system.base or f"python:3-slim-{system.debian}"
        stand_in = f"runner-debian:{system.debian}-{digest(debian.PACKAGES)}"
        if self._daemon.image_id(official):
            return official
        if not self._daemon.image_id(stand_in):  # Which remembers that no registry answered.
            tell(f"Pulling the image {official}.")
            failure = self._download(official)
            if not failure:
                return official
            if _REGISTRY_REFUSAL.search(failure):
                raise SandboxError(f"The base image {official} cannot be pulled: {failure}")
        tell(f"No container registry answered, so Debian {system.debian}'s packages stand in for {official}.")
        self.once(stand_in, lambda tag: self._bootstrap(system.debian, tag, tell), tell)
        return stand_in

    def _bootstrap(self, suite: str, tag: str, tell: Tell) -> None:
        tell(f"Building a base image from Debian {suite}. This takes a minute, once.")
        with (
            explained("import an image"),
            tempfile.TemporaryDirectory(dir=self._cache) as folder,
            self._daemon.patient() as api,
        ):
            archive = Path(folder, "root.tar")
            debian.write_root(suite, archive, tell)
            path = "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
            api.import_image_from_file(str(archive), *parse_repository_tag(tag), changes=[path])

    def _build(self, recipe: Recipe, base: str | None, tag: str, tell: Tell) -> None:
        tell(f"Building an image from {recipe.dockerfile.parent.name}/{recipe.dockerfile.name}.")
        if self._daemon.network == "host":
            tell(HOST_NETWORK.format("the engine has no bridge"))
        proxies = {name: os.environ[name] for name in _PROXIES if name in os.environ}
        arguments = proxies | dict(recipe.args) | ({"BASE": base} if base and recipe.takes_base else {})
        network = "host" if self._daemon.network == "host" else None
        if log := self._run_builder(recipe, arguments, tag, network):
            raise SandboxError(f"Building {recipe.dockerfile} failed. The log ends:\n{log}")

    def _fit(self, base: str, tag: str) -> None:
        user = ((self._daemon.image(base) or {}).get("Config") or {}).get("User")
        arguments = {
            "BASE": base,
            "SANDBOX_USER": "{}:{}".format(*self._daemon.user),
            "IMAGE_USER": user or "root",
        }
        if log := self._run_builder(Recipe(_FITTING / "Dockerfile", _FITTING), arguments, tag, "none"):
            ending = "\n".join(log.splitlines()[-4:])
            raise SandboxError(
                f"The image {base} cannot be a sandbox: it needs /bin/sh and Python 3.\n{ending}"
            )

    def _run_builder(self, recipe: Recipe, arguments: dict[str, str], tag: str, network: str | None) -> str:
        """The end of the log if the build failed."""
        log: deque[str] = deque(maxlen=60)
        text = recipe.dockerfile.read_text("utf-8-sig", "replace")
        with (
            explained("build an image"),
            self._daemon.patient() as api,
            tempfile.TemporaryDirectory(dir=self._cache) as empty,
            # Packed here, because Podman misreads how the SDK sends a Dockerfile from outside the context.
            closing(tar(recipe.context or Path(empty), _ignored(recipe), (_DOCKERFILE, text))) as context,
        ):
            events = api.build(
                fileobj=context,  # type: ignore[arg-type]
                custom_context=True,
                dockerfile=_DOCKERFILE,
                tag=tag,
                buildargs=arguments,
                target=recipe.target,
                network_mode=network,
                rm=True,
                forcerm=True,
                decode=True,
                use_config_proxy=False,
            )
            failed = False
            for event in events:
                failed = failed or "error" in event
                log.append(str(event.get("stream") or event.get("error") or "")[-2000:])
        return re.sub(r"\x1b\[[0-9;]*m", "", "".join(log))[-3000:] if failed else ""


def _ignored(recipe: Recipe) -> list[str]:
    if not recipe.context or not (recipe.context / ".dockerignore").is_file():
        return []
    lines = (recipe.context / ".dockerignore").read_text("utf-8-sig", "replace").splitlines()
    return [line.strip() for line in lines if line.strip() and not line.startswith("#")]


def _fingerprint(recipe: Recipe) -> str:
    content = hashlib.sha256()
    try:
        content.update(recipe.dockerfile.read_bytes())
        if context := recipe.context:
            for name in sorted(exclude_paths(str(context), _ignored(recipe))):
                path = context / name
                if path.is_symlink():
                    content.update(repr((name, path.readlink())).encode())
                elif path.is_file():
                    content.update(repr((name, path.stat().st_size, path.stat().st_mode & 0o100)).encode())
                    content.update(path.read_bytes())
    except OSError as error:
        raise SandboxError(f"Cannot read {error.filename}: {error.strerror}.") from None
    return digest(content.hexdigest(), sorted(recipe.args.items()), recipe.target)
