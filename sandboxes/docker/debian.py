"""A base image from Debian's packages, for machines that reach no container registry."""

import os
import shutil
import subprocess
from pathlib import Path

from sandboxes.protocol import SandboxError, Tell

PACKAGES = "python3,python3-venv,git,ca-certificates"


def write_root(suite: str, archive: Path, tell: Tell) -> None:
    """apt runs on the host, so the host's CA bundle and proxy serve, and neither is left in the archive."""
    if not shutil.which("mmdebstrap"):
        if os.getuid() != 0 or not Path("/etc/debian_version").exists():
            raise SandboxError(
                "No container registry answers. To build the base image from Debian's packages instead, "
                "run `sudo apt-get install mmdebstrap`."
            )
        tell("Installing mmdebstrap.")
        _run("apt-get", "update")
        _run("apt-get", "install", "-y", "--no-install-recommends", "mmdebstrap", "debian-archive-keyring")
    with archive.open("wb") as file:
        _run(
            "mmdebstrap",
            "--variant=minbase",
            f"--include={PACKAGES}",
            '--aptopt=Acquire::Languages "none"',
            "--dpkgopt=force-unsafe-io",
            "--dpkgopt=path-exclude=/usr/share/doc/*",
            "--dpkgopt=path-exclude=/usr/share/locale/*",
            '--customize-hook=rm -f "$1/etc/resolv.conf" "$1/etc/hostname"',
            suite,
            output=file.fileno(),
        )


def _run(*command: str, output: int = subprocess.DEVNULL) -> None:
    env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE)
    if done.returncode:
        log = done.stderr.decode(errors="replace")[-2000:]
        raise SandboxError(f"Could not build a base image from Debian's packages. {command[0]} said:\n{log}")
