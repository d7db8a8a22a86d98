"""What a sandbox takes of the host's disks: in its workspace, its /tmp, its home or anywhere else."""

import os
import stat
import time

from sandboxes.kernel.processes import alive

_RESERVE = 256 * 2**20
_SLACK = 16 * 2**20


class Disk:
    def __init__(self, workspace: str, allowance: int) -> None:
        self._allowance = allowance
        self._disks = [os.open(folder, os.O_PATH) for folder in (workspace, "/")]
        self._started = time.time() - 0.02  # Files are stamped by a clock that may be a tick behind.
        self._free_at_start = self._free = self._look()
        self._used_at_most = self._floor = 0

    def begin(self) -> None:
        """Only further use of a full disk is stopped, so that code can still run to delete files."""
        self._account()
        self._floor = min(_RESERVE, min(self._free) - _SLACK)

    def nearly_full(self) -> bool:
        self._account()
        return min(self._free) < self._floor

    def _look(self) -> "list[int]":
        return [disk.f_bavail * disk.f_frsize for disk in map(os.fstatvfs, self._disks)]

    def _lost_since(self, before: "list[int]") -> int:
        return max(0, *(then - now for then, now in zip(before, self._free)))

    def _account(self) -> None:
        """End a sandbox that is over its allowance, which also frees all but its workspace.
        Counting files is slow, so it waits until the disks have lost enough for that to be possible."""
        before, self._free = self._free, self._look()
        self._used_at_most += self._lost_since(before)
        if self._used_at_most <= self._allowance:
            return
        try:
            self._used_at_most = self._count()
        except OSError:  # It has made a folder that cannot be looked into.
            self._used_at_most = self._lost_since(self._free_at_start)
        if self._used_at_most > self._allowance:
            used, allowed = self._used_at_most // 2**20, self._allowance // 2**20
            raise SystemExit(f"it wrote {used:,} MiB, and the `disk` setting allows {allowed:,} MiB.")

    def _count(self) -> int:
        """The files that have changed since the start. Those that were deleted but are still open count."""
        files = [found for pid in alive() for found in _open_files(pid) if not found.st_nlink]
        sizes = {(found.st_dev, found.st_ino): found.st_blocks * 512 for found in files}
        pending = [("/", False), ("/dev/shm", False)]
        while pending:
            path, parent_changed = pending.pop()
            changed = parent_changed
            try:
                found = os.lstat(path)
                changed = found.st_ctime >= self._started
                if changed:
                    sizes[found.st_dev, found.st_ino] = found.st_blocks * 512
                if stat.S_ISDIR(found.st_mode) and path != "/proc" and not _read_only(path):
                    pending += [(os.path.join(path, name), changed) for name in os.listdir(path)]
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                if changed:
                    raise
        return sum(sizes.values())


def _read_only(folder: str) -> bool:
    return bool(os.statvfs(folder).f_flag & os.ST_RDONLY)


def _open_files(pid: int) -> "list[os.stat_result]":
    try:
        return [entry.stat() for entry in list(os.scandir(f"/proc/{pid}/fd")) if os.path.exists(entry.path)]
    except OSError:
        return []
