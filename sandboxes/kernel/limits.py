"""The limits that the supervisor itself enforces."""

import os
import resource

from sandboxes.kernel.processes import about, alive

DISK_FULL = "the disk is nearly full"
_PR_SET_DUMPABLE, _JOIN_SESSION_KEYRING = 4, 1
_KEYCTL = {"x86_64": 250, "aarch64": 219}
_DISK_RESERVE = 256 * 2**20
_DISK_SLACK = 16 * 2**20


def shield() -> None:
    """Keep other processes out of this one's memory and descriptors, where they could forge results.
    Also leave the user's session keyring, which no namespace hides."""
    try:
        import ctypes
    except ImportError:  # A Python built without libffi.
        return
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    if os.uname().machine in _KEYCTL:
        libc.syscall(_KEYCTL[os.uname().machine], _JOIN_SESSION_KEYRING, None)


class Limits:
    def __init__(self, workspace: str, file_size: int, unenforced: "dict[str, int]") -> None:
        """`unenforced` has the memory, processes and cpus when the engine has no control groups."""
        self._memory = unenforced.get("memory")
        self._disks = [os.open(folder, os.O_PATH) for folder in (workspace, "/")]
        self._floor = 0
        _lower(resource.RLIMIT_CORE, 0)
        _lower(resource.RLIMIT_FSIZE, file_size)
        if "memory" in unenforced:
            _lower(resource.RLIMIT_DATA, unenforced["memory"])  # RLIMIT_AS would break Node.
        if "processes" in unenforced:
            _lower(resource.RLIMIT_NPROC, unenforced["processes"])
        if "cpus" in unenforced:
            cpus = sorted(os.sched_getaffinity(0), key=lambda _: os.urandom(4))
            os.sched_setaffinity(0, cpus[: unenforced["cpus"]])

    def begin(self) -> None:
        """Only further use of a full disk is stopped, so that code can still run to delete files."""
        self._floor = min(_DISK_RESERVE, self._free() - _DISK_SLACK)

    def exceeded(self) -> "str | None":
        if self._free() < self._floor:
            return DISK_FULL
        # Resident sizes are quick to read, but count shared pages once for each process.
        if self._memory and _used("status", b"VmRSS:") > self._memory < _used("smaps_rollup", b"Pss:"):
            return f"the sandbox used more than its {self._memory // 2**20} MB of memory"
        return None

    def _free(self) -> int:
        return min(disk.f_bavail * disk.f_frsize for disk in map(os.fstatvfs, self._disks))


def _lower(limit: int, value: int) -> None:
    hard = resource.getrlimit(limit)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(limit, (value, value))


def _used(file: str, field: bytes) -> int:
    lines = (line for pid in alive() for line in about(pid, file).splitlines())
    return 1024 * sum(int(line.split()[1]) for line in lines if line.startswith(field))
