"""Building one Dockerfile: with the API's classic builder, or with BuildKit through the `docker` command."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from docker.utils import exclude_paths, tar

from sandboxes.docker.daemon import BUILD_SECONDS, Daemon, explained, failure_in
from sandboxes.host import digest
from sandboxes.protocol import Recipe, SandboxError

_DOCKERFILE = ".runner.Dockerfile"
_LOG_END = 3000
_PROXIES = [
    case(f"{name}_proxy") for name in ("http", "https", "ftp", "all", "no") for case in (str.lower, str.upper)
]
"""The engine keeps build arguments of these names out of an image and its history."""
_LOGIN = re.compile(r"^(\w+://)?.*@")
_HEREDOC = re.compile(r"""^[ \t]*(?:RUN|COPY|ADD)\s(?:.*\s)?<<-?["']?[A-Z]""", re.MULTILINE | re.IGNORECASE)
_NO_BUILDKIT = (
    "BuildKit's syntax needs `docker buildx`, which is not installed. Install it, or build the image "
    "yourself and name it in `image`."
)


def build_ours(daemon: Daemon, recipe: Recipe, base: str, tag: str, network: str | None) -> None:
    """On an image that the engine has, so with no login to a registry."""
    _through_api(daemon, recipe, {**_proxies(), **recipe.args, "BASE": base}, tag, network)


def build_theirs(daemon: Daemon, recipe: Recipe, tag: str, network: str | None) -> None:
    """A repo's Dockerfile, whose steps are not told the proxy's password."""
    arguments = {**{name: _LOGIN.sub(r"\1", value) for name, value in _proxies().items()}, **recipe.args}
    if daemon.podman:  # Its own builder knows BuildKit's syntax.
        _through_api(daemon, recipe, arguments, tag, network)
    elif _has_buildkit():
        _with_buildkit(daemon, recipe, arguments, tag, network)
    elif _HEREDOC.search(_text(recipe.dockerfile)):  # The classic builder would quietly skip its lines.
        raise SandboxError(f"{recipe.dockerfile.name} has a here-document. {_NO_BUILDKIT}")
    else:
        try:
            _through_api(daemon, recipe, arguments, tag, network)
        except SandboxError as failure:
            raise SandboxError(f"{failure}\nThe classic builder was used. {_NO_BUILDKIT}") from None


def fingerprint(recipe: Recipe) -> str:
    """It changes with anything that the build can read."""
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


def _through_api(
    daemon: Daemon, recipe: Recipe, arguments: Mapping[str, str], tag: str, network: str | None
) -> None:
    log: deque[str] = deque(maxlen=60)
    failed = False
    with explained("build an image"), daemon.patient() as api, _context(recipe) as context:
        if recipe.takes_base:  # The SDK would run every credential helper, and fail if one does.
            api._set_auth_headers = lambda headers: None  # type: ignore[attr-defined]
        events = api.build(
            fileobj=context,
            custom_context=True,
            dockerfile=_DOCKERFILE,
            tag=tag,
            buildargs=dict(arguments),
            target=recipe.target,
            network_mode=network,
            rm=True,
            forcerm=True,
            decode=True,
            use_config_proxy=False,
        )
        for event in events:
            error = failure_in(event)
            failed = failed or bool(error)
            log.append(str(error or event.get("stream", ""))[-_LOG_END:])
    if failed:
        raise _failed(recipe, "".join(log))


def _has_buildkit() -> bool:
    command = ["docker", "buildx", "version"]
    return bool(shutil.which("docker")) and not subprocess.run(command, capture_output=True).returncode


def _with_buildkit(
    daemon: Daemon, recipe: Recipe, arguments: Mapping[str, str], tag: str, network: str | None
) -> None:
    # The command fills in a proxy that is not given from its own config, password and all.
    arguments = {**dict.fromkeys(_PROXIES, ""), **arguments}
    options = {"file": _DOCKERFILE, "tag": tag, "target": recipe.target, "network": network}
    command = [
        *("docker", "build", "--load", "--progress=plain"),
        *(f"--{name}={value}" for name, value in options.items() if value),
        *(f"--build-arg={name}={value}" for name, value in arguments.items()),
        "-",  # Given a folder, it would run git there.
    ]
    env = daemon.environment | {"DOCKER_BUILDKIT": "1"}
    # Unless it is compressed, buildx takes the SDK's kind of archive for a Dockerfile.
    with explained("build an image"), _context(recipe, gzip=True) as context, tempfile.TemporaryFile() as log:
        try:
            subprocess.run(
                command, env=env, stdin=context, stdout=log, stderr=log, timeout=BUILD_SECONDS, check=True
            )
        except subprocess.SubprocessError:
            log.seek(max(0, log.tell() - _LOG_END))
            raise _failed(recipe, log.read().decode(errors="replace")) from None


def _failed(recipe: Recipe, log: str) -> SandboxError:
    ending = re.sub(r"\x1b\[[0-9;]*m", "", log)[-_LOG_END:]
    return SandboxError(f"Building {recipe.dockerfile} failed. The log ends:\n{ending}")


@contextmanager
def _context(recipe: Recipe, gzip: bool = False) -> Iterator[IO[bytes]]:
    """Packed here, because Podman misreads how the SDK sends a Dockerfile from outside the context."""
    dockerfile = (_DOCKERFILE, _text(recipe.dockerfile))
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile() as archive:
        tar(recipe.context or Path(empty), _ignored(recipe), dockerfile, archive, gzip)
        yield archive


def _ignored(recipe: Recipe) -> list[str]:
    if not recipe.context or not (recipe.context / ".dockerignore").is_file():
        return []
    lines = _text(recipe.context / ".dockerignore").splitlines()
    return [line.strip() for line in lines if line.strip() and not line.startswith("#")]


def _proxies() -> dict[str, str]:
    """The same in both letter cases, since BuildKit does not tell them apart."""
    values = {name: os.environ.get(name.lower()) or os.environ.get(name.upper()) for name in _PROXIES}
    return {name: value for name, value in values.items() if value}


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace")
