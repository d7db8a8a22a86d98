"""The peers, from PyPI, each in an environment of its own and kept from calling any service."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed.timing import timed
from runner.settings import DEFAULT_MODEL

FOLDER = Path(__file__).parents[2] / ".bench"
OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "MSWEA_CONFIGURED": "true",
    "MSWEA_COST_TRACKING": "ignore_errors",
    "MSWEA_GLOBAL_CONFIG_DIR": str(FOLDER / "mini/config"),
    "HARBOR_TELEMETRY": "0",
    "BENCH_MODEL": DEFAULT_MODEL,
}
_PACKAGES = {
    "mini": ("mini-swe-agent",),
    "rex": ("swe-rex", "aiohttp"),
    "smolagents": ("smolagents[docker,litellm]",),
    "inspect": ("inspect-ai", "anthropic"),
    "harbor": ("harbor",),
}


def script(peer: str, python: str = sys.executable) -> tuple[Path, Path]:
    """Install the peer, and give the command that runs its script."""
    venv = FOLDER / peer
    if not venv.exists():
        _uv("venv", "--python", python, venv)
    _uv("pip", "install", "--compile-bytecode", "--python", venv, *_PACKAGES[peer])
    return venv / "bin/python", Path(__file__).with_name("peers") / f"with_{peer}.py"


def for_image(image: str, *packages: str) -> Path:
    """A folder with a peer's server, for the image's Python to import."""
    contained = ("docker", "run", "--rm", "--network=none")
    version = timed(*contained, image, "python3", "-V").output.split()[-1]
    folder = FOLDER / f"{packages[0]}-{version}"
    platform = ("--python-version", version, "--python-platform", "linux")
    _uv("pip", "install", "--target", folder, *platform, *packages)
    timed(*contained, f"--volume={folder}:/packages", image, "python3", "-m", "compileall", "-q", "/packages")
    return folder


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return str(free.getsockname()[1])


@contextmanager
def rex_server(image: str) -> Iterator[str]:
    """Its port. It needs the host's network, and listens on the loopback only."""
    port = free_port()
    packages = (f"--volume={for_image(image, 'swe-rex')}:/packages:ro", "--env=PYTHONPATH=/packages")
    server = ("python3", "-m", "swerex", "--host", "127.0.0.1", "--port", port, "--auth-token", "dummy")
    started = timed("docker", "run", "--rm", "-d", "--init", "--network=host", *packages, image, *server)
    try:
        yield port
    finally:
        timed("docker", "kill", started.output.split()[-1])


def has_compose() -> bool:
    """Inspect and Harbor need it, on Engine 25 or later."""
    engine = timed("docker", "version", "--format={{.Server.Version}}").output
    compose = subprocess.run(["docker", "compose", "version"], capture_output=True, check=False)
    return int(engine.partition(".")[0]) >= 25 and not compose.returncode


def _uv(*args: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *args], check=True)
