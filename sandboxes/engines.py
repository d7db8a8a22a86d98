"""Choosing an engine. There is no host mode."""

import sys
from pathlib import Path

from sandboxes.protocol import Engine, EngineName, SandboxError


def choose_engine(name: EngineName | None, cache: Path, runtime: str | None = None) -> Engine:
    """The named engine; otherwise Docker if it answers, and bubblewrap if not.
    A runtime, such as gVisor's, is a demand for isolation that only Docker can meet."""
    if name == "bubblewrap":
        if runtime:
            raise SandboxError(f"The runtime {runtime} needs Docker. Unset it, or use `--sandbox docker`.")
        return _bubblewrap(cache)
    try:
        return _docker(cache, runtime)
    except SandboxError as no_docker:
        if name or runtime or sys.platform != "linux":
            raise
        try:
            return _bubblewrap(cache)
        except SandboxError as no_bubblewrap:
            raise SandboxError(
                f"There is no sandbox, and code never runs without one.\n- {no_docker}\n- {no_bubblewrap}"
            ) from None


def _docker(cache: Path, runtime: str | None) -> Engine:
    from sandboxes.docker.engine import Docker

    return Docker(cache, runtime)


def _bubblewrap(cache: Path) -> Engine:
    from sandboxes.bubblewrap.engine import Bubblewrap

    return Bubblewrap(cache)
