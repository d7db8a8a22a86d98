"""The user's own image, Dockerfile or devcontainer."""

import posixpath
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from runner.environment.cache import cached_folder, digest
from runner.environment.toolchain import inside
from runner.errors import InputError
from runner.settings import Settings
from runner.workspace.store import Store
from runner.workspace.tree import Tree
from sandboxes.protocol import WORKSPACE, Recipe, System

DEVCONTAINERS = (".devcontainer/devcontainer.json", ".devcontainer.json")
_LIFECYCLE = ("onCreateCommand", "updateContentCommand", "postCreateCommand")
_NEVER = (
    *("initializeCommand", "runArgs", "mounts", "workspaceMount", "privileged", "capAdd", "securityOpt"),
    *("features", "postStartCommand"),
)
_COPY = re.compile(r"^\s*(?:COPY|ADD)\s+(?!.*--from=)(.*)$", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class OwnSystem:
    image: str | None = None
    dockerfile: str | None = None
    context: str = "."
    args: Mapping[str, str] = field(default_factory=dict)
    target: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    path: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    """What a devcontainer asks for and does not get."""

    def system(self, store: Store, tree: Tree) -> System:
        if not self.dockerfile:
            return System(image=self.image)
        paths = [self.dockerfile, *_copied(tree, tree.text(self.dockerfile), self.context)]
        files = {path: tree.files[path] for path in paths}
        with cached_folder("contexts", digest(self.context, files)) as (folder, draft):
            if draft:
                store.write_out(store.compose(None, files).id, draft)
                (draft / self.context).mkdir(parents=True, exist_ok=True)
        return System(
            recipes=(Recipe(folder / self.dockerfile, folder / self.context, self.args, self.target),)
        )


def own_system(tree: Tree, settings: Settings) -> OwnSystem | None:
    if sum(map(bool, (settings.image, settings.dockerfile, settings.devcontainer))) > 1:
        raise InputError("Give only one of `image`, `dockerfile` and `devcontainer`.")
    if settings.image:
        return OwnSystem(image=settings.image)
    if settings.dockerfile:
        return OwnSystem(dockerfile=_dockerfile(tree, inside(".", settings.dockerfile)))
    return _devcontainer(tree) if settings.devcontainer else None


def _dockerfile(tree: Tree, path: str) -> str:
    if path not in tree or not tree.files[path].mode.startswith("100"):
        raise InputError(f"The Dockerfile {path} is not a regular file in the base commit. Commit it first.")
    return path


def _copied(tree: Tree, dockerfile: str, context: str) -> list[str]:
    """The files that a build can read. With no others in its context, the image is kept across commits
    that leave them alone, and built again for any that does not."""
    lines = _COPY.findall(re.sub(r"\\\s*\n", " ", dockerfile))
    sources = [word for line in lines for word in re.findall(r'[^\s",]+', line.strip("[] "))[:-1]]
    if "--mount" in dockerfile or any("$" in source for source in sources):
        sources = ["."]
    paths = [inside(context, source.lstrip("/")) for source in (*sources, ".dockerignore")]
    return tree.matching(*("*" if path == "." else f"/{path}" for path in paths))


class _Build(BaseModel, defer_build=True):
    dockerfile: str | None = None
    context: str = "."
    args: dict[str, str] = {}
    target: str | None = None


class _Devcontainer(BaseModel, defer_build=True, extra="allow"):
    image: str | None = None
    build: _Build | None = None
    containerEnv: dict[str, str] = {}
    remoteEnv: dict[str, str | None] = {}


def _devcontainer(tree: Tree) -> OwnSystem:
    import json5

    path = next((path for path in DEVCONTAINERS if path in tree), None)
    if not path:
        raise InputError(f"`devcontainer` is set, but the base commit has no {' or '.join(DEVCONTAINERS)}.")
    try:
        values = json5.loads(tree.text(path).replace("${containerWorkspaceFolder}", WORKSPACE))
        given = _Devcontainer.model_validate(values)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a valid devcontainer: {error}") from None
    build = given.build or _Build(dockerfile=values.get("dockerFile"))
    if not given.image and not build.dockerfile:
        raise InputError(
            f"{path} has no `image` or `build.dockerfile`. Compose files are not supported: "
            "name an `image` and its `[services]` in runner.toml."
        )
    folder = posixpath.dirname(path)
    context = inside(folder, build.context)
    if context != "." and not any(name.startswith(f"{context}/") for name in tree.files):
        raise InputError(f"In {path}, the build context {build.context} is not a folder of the repo.")
    env = {name: value for name, value in (given.containerEnv | given.remoteEnv).items() if value is not None}
    folders = [part for part in re.sub(r"\$\{[^}]*\}", "$", env.pop("PATH", "")).split(":") if part]
    unexpanded = [name for name, value in (env | build.args).items() if "${" in value]
    return OwnSystem(
        image=given.image,
        dockerfile=None if given.image else _dockerfile(tree, inside(folder, str(build.dockerfile))),
        context=context,
        args={name: value for name, value in build.args.items() if name not in unexpanded},
        target=build.target,
        env={name: value for name, value in env.items() if name not in unexpanded},
        path=tuple(part for part in folders if "$" not in part),
        # A home folder is not kept, and pip has no use for one in a virtual environment.
        setup=tuple(
            line.replace(" --user ", " ") for name in _LIFECYCLE for line in _commands(values.get(name))
        ),
        ignored=(*(name for name in _NEVER if values.get(name)), *unexpanded),
    )


def _commands(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [line for each in value.values() for line in _commands(each)]
    if isinstance(value, list):
        return [shlex.join(map(str, value))] if value else []
    return [str(value)] if value else []
