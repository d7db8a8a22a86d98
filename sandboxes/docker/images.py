"""Images, named by what went into them, so that any cache finds them again."""

import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from docker.errors import APIError
from docker.utils import parse_repository_tag

from sandboxes.docker import debian
from sandboxes.docker.builders import build_ours, build_theirs, fingerprint
from sandboxes.docker.containers import Containers
from sandboxes.docker.daemon import Daemon, cause, explained, failure_in
from sandboxes.host import HOST_NETWORK, building, digest
from sandboxes.protocol import Recipe, SandboxError, System, Tell

_REGISTRY_REFUSAL = re.compile("manifest unknown|matching manifest|: not found|access denied|toomanyreq")


class Images:
    def __init__(self, daemon: Daemon, containers: Containers, cache: Path) -> None:
        self._daemon, self._containers, self._cache = daemon, containers, cache

    def system(self, system: System, tell: Tell) -> str:
        image = self.pull(system.image, tell) if system.image else None
        steps = [fingerprint(recipe) for recipe in system.recipes]
        start = image or (system.base, system.debian, debian.PACKAGES)

        def build(tag: str) -> None:
            names_its_base = system.recipes and not system.recipes[0].takes_base
            base = system.image or ("" if names_its_base else self._base(system, tell))
            for count, recipe in enumerate(system.recipes, 1):
                step = f"runner-step:{digest(start, steps[:count])}"
                self.once(step, partial(self._build, recipe, base, tell=tell), tell)
                base = step
            self._fit(base, tag)

        name = digest(start, steps, _fitting(), self._daemon.user)
        return self.once(f"runner-system:{name}", build, tell)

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
                events = list(api.pull(name, stream=True, decode=True))
                return next(filter(None, map(failure_in, events)), None)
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

    def _build(self, recipe: Recipe, base: str, tag: str, tell: Tell) -> None:
        tell(f"Building an image from {recipe.dockerfile.parent.name}/{recipe.dockerfile.name}.")
        network = "host" if self._daemon.network == "host" else None
        if network:
            tell(HOST_NETWORK.format("the engine has no bridge"))
        if recipe.takes_base:
            build_ours(self._daemon, recipe, base, tag, network)
        else:
            build_theirs(self._daemon, recipe, tag, network)

    def _fit(self, base: str, tag: str) -> None:
        user = ((self._daemon.image(base) or {}).get("Config") or {}).get("User")
        script, save_profile = _fitting()
        words = ["/bin/sh", "-c", script, "fit", *map(str, self._daemon.user), user or "root", save_profile]
        try:
            self._containers.alter(base, words, tag)
        except SandboxError as error:
            raise SandboxError(
                f"The image {base} could not be made a sandbox, which needs /bin/sh and Python 3.\n{error}"
            ) from None


def _fitting() -> list[str]:
    folder = Path(__file__).parent / "fitting"
    return [(folder / name).read_text("utf-8") for name in ("fit.sh", "profile.py")]
