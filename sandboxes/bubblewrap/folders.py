"""Folders that a sandbox has written to. Their content is hostile: no link in them is followed."""

import os
import subprocess
from pathlib import Path

from sandboxes.host import HOSTS
from sandboxes.protocol import DEPENDENCIES, WORKSPACE, SandboxError


def furnish(root: Path, user: tuple[int, int]) -> None:
    """What a sandbox's root holds before its mounts."""
    uid, gid = user
    files = {
        "passwd": f"root:x:0:0::/root:/bin/sh\nsandbox:x:{uid}:{gid}::/tmp/home:/bin/sh\n",
        "group": f"root:x:0:\nsandbox:x:{gid}:\n",
        "hosts": HOSTS,
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    }
    for folder in ("", "/etc", "/tmp", "/var", "/var/tmp", WORKSPACE, DEPENDENCIES):
        make(Path(f"{root}{folder}"), user)
    for name, text in files.items():
        (root / "etc" / name).write_text(text)
        os.chown(root / "etc" / name, *user)


def make(folder: Path, user: tuple[int, int]) -> None:
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    os.chown(folder, *user)


def copy(source: Path, target: Path) -> None:
    """The content of one folder into another, sharing blocks where the file system can."""
    _run("cp", "-a", "--reflink=auto", "--", f"{source}/.", str(target))


def remove(folder: Path) -> None:
    """However deep it is, and whatever its permissions."""
    if subprocess.run(["rm", "-rf", "--", folder], stderr=subprocess.DEVNULL).returncode:
        _run("chmod", "-R", "u+rwX", "--", str(folder))
        _run("rm", "-rf", "--", str(folder))


def _run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise SandboxError(f"Could not manage a sandbox's files: {done.stderr[-1000:]}")
