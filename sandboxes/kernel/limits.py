"""The limits that the supervisor itself enforces."""

import os
import resource

from sandboxes.kernel.disk import Disk
from sandboxes.kernel.processes import about, alive

DISK_FULL = "the disk is nearly full"
_PR_SET_DUMPABLE = 4


def shield() -> None:
    """Keep other processes out of this one's memory and descriptors, where they could forge results."""
    try:
        import ctypes
    except ImportError:  # A Python built without libffi.
        return
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)


class Limits:
    def __init__(self, disk: Disk, file_size: int, unenforced: "dict[str, int]") -> None:
        """`unenforced` has the memory, processes and cpus when the engine has no control groups."""
        self.disk, self._memory = disk, unenforced.get("memory")
        _lower(resource.RLIMIT_CORE, 0)
        _lower(resource.RLIMIT_FSIZE, file_size)
        if "memory" in unenforced:
            _lower(resource.RLIMIT_DATA, unenforced["memory"])  # RLIMIT_AS would break Node.
        if "processes" in unenforced:
            _lower(resource.RLIMIT_NPROC, unenforced["processes"])
        if "cpus" in unenforced:
            cpus = sorted(os.sched_getaffinity(0), key=lambda _: os.urandom(4))
            os.sched_setaffinity(0, cpus[: unenforced["cpus"]])

    def exceeded(self) -> "str | None":
        if self.disk.nearly_full():
            return DISK_FULL
        # Resident sizes are quick to read, but count shared pages once for each process.
        if self._memory and _used("status", b"VmRSS:") > self._memory < _used("smaps_rollup", b"Pss:"):
            return f"the sandbox used more than its {self._memory // 2**20} MB of memory"
        return None


def _lower(limit: int, value: int) -> None:
    hard = resource.getrlimit(limit)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(limit, (value, value))


def _used(file: str, field: bytes) -> int:
    lines = (line for pid in alive() for line in about(pid, file).splitlines())
    return 1024 * sum(int(line.split()[1]) for line in lines if line.startswith(field))
