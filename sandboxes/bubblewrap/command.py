"""The command line that starts a sandbox: the boundary, in bubblewrap's terms."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sandboxes.host import HOSTNAME
from sandboxes.protocol import Mount, SandboxError

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_PROGRAMS = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "nix/store")
_SETTINGS = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d"),
    *("localtime", "os-release", "debian_version"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates/extracted", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "mime.types", "protocols", "services"),
    *("fonts", "terminfo", "php", "python3*", "java*"),
)
"""What programs need of /etc. The rest may hold the user's secrets."""
_NETWORK_SETTINGS = ("resolv.conf", "hosts")
_MOUNT_OVERLAY = 'mount -t overlay -o "$0,upperdir=upper,workdir=work" overlay root && exec "$@"'


@dataclass(frozen=True)
class Launch:
    """Run from a scratch folder, where `root` becomes the sandbox's root."""

    scratch: Path
    mounts: tuple[Mount, ...]
    program: tuple[str, ...]
    network: bool = False
    overlay: bool = False
    """Lay the scratch folder's `upper` over its `lower` to get `root`."""


def command(launch: Launch, owner: tuple[int, int] | None, seccomp: int) -> list[str]:
    """`seccomp` is an inherited descriptor that holds the filter."""
    mounts = (Mount(launch.scratch / "root", "/", writable=True), *launch.mounts)
    words = []
    if launch.overlay:
        # The paths are relative, since a comma or colon in one would be taken for an option.
        options = "lowerdir=lower,volatile" if owner else "lowerdir=lower,volatile,userxattr"
        namespaces = ["--mount"] if owner else ["--mount", "--user", "--map-root-user"]
        words += [program("unshare"), *namespaces, "/bin/sh", "-c", _MOUNT_OVERLAY, options]
    if owner:
        staged = [Mount(Path(f"/tmp/{n}"), mount.target, mount.writable) for n, mount in enumerate(mounts)]
        words += _stage(mounts, staged, owner)
        mounts = tuple(staged)
    uid, gid = owner or (os.getuid(), os.getgid())
    words += [program("bwrap"), "--unshare-all", "--unshare-user", "--uid", str(uid), "--gid", str(gid)]
    words += ["--cap-drop", "ALL", "--as-pid-1", "--hostname", HOSTNAME, "--chdir", "/"]
    words += ["--seccomp", str(seccomp)] + ["--share-net"] * launch.network
    root, *others = mounts
    words += [*_bind(root), *_system(), "--proc", "/proc", "--dev", "/dev"]
    for name in _NETWORK_SETTINGS if launch.network else ():
        words += ["--ro-bind-try", f"/etc/{name}", f"/etc/{name}"]
    for mount in sorted(others, key=lambda mount: mount.target):
        words += _bind(mount)
    return [*words, "--remount-ro", "/dev", *launch.program]


def program(name: str) -> str:
    if found := shutil.which(name, path=f"{os.environ.get('PATH', '')}:{PATH}"):
        return found
    package = "bubblewrap" if name == "bwrap" else "util-linux"
    raise SandboxError(
        f"{name} is not installed. Run `sudo apt-get install {package}`, or your system's like."
    )


def _stage(mounts: Sequence[Mount], staged: Sequence[Mount], owner: tuple[int, int]) -> list[str]:
    """Run by root, bubblewrap keeps its powers and ignores the process limit. So root only puts the sources,
    which lie in its private folders, where an unprivileged uid can reach them, and that uid does the rest."""
    words = [program("bwrap"), "--dev-bind", "/", "/", "--tmpfs", "/tmp", "--chdir", "/"]
    for mount, place in zip(mounts, staged, strict=True):
        words += ["--bind", str(mount.source), str(place.source)]
    return [*words, program("setpriv"), f"--reuid={owner[0]}", f"--regid={owner[1]}", "--clear-groups"]


def _bind(mount: Mount) -> list[str]:
    return ["--bind" if mount.writable else "--ro-bind", str(mount.source), mount.target]


@cache
def _system() -> list[str]:
    words = []
    for path in (Path("/", name) for name in _PROGRAMS):
        if path.is_symlink():
            words += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            words += ["--ro-bind", str(path), str(path)]
    for path in (found for pattern in _SETTINGS for found in Path("/etc").glob(pattern)):
        words += ["--ro-bind-try", str(path), str(path)]
    return words
