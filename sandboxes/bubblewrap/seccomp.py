"""A seccomp filter for the parts of Linux that need no privilege, but that Docker keeps from a container.

Whatever needs a capability, such as mounting, is refused without it.
"""

import errno
import platform
import socket
import struct

from sandboxes.protocol import SandboxError

_MACHINES = ("x86_64", "aarch64")
"""Each pair below has a number for each of these."""
_ABI = (0xC000003E, 0xC00000B7)
_CLONE, _UNSHARE, _SOCKET = (56, 220), (272, 97), (41, 198)
_ABSENT = {
    "add_key": (248, 217),
    "bpf": (321, 280),
    "clone3": (435, 435),  # A filter cannot see its flags. The C library falls back on `clone`.
    "fanotify_init": (300, 262),
    "io_uring_setup": (425, 425),
    "kcmp": (312, 272),
    "keyctl": (250, 219),
    "migrate_pages": (256, 238),
    "move_pages": (279, 239),
    "perf_event_open": (298, 241),
    "pidfd_getfd": (438, 438),
    "request_key": (249, 218),
    "syslog": (103, 116),
    "userfaultfd": (323, 282),
}
_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)
"""Not AF_VSOCK, for one, which reaches a virtual machine's host from any network namespace."""
_CLONE_NEWUSER, _FIRST_X32_CALL = 0x10000000, 0x40000000

_LOAD, _EQUALS, _AT_LEAST, _HAS_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_CALL_FIELD, _ABI_FIELD, _ARGUMENT_FIELD = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000


def seccomp_filter() -> bytes:
    """As classic BPF, for `bwrap --seccomp`."""
    if platform.machine() not in _MACHINES:
        raise SandboxError(f"bubblewrap is supported on {' and '.join(_MACHINES)} only. Use Docker.")
    machine = _MACHINES.index(platform.machine())
    allow, absent = _step(_RETURN, _ALLOW), _step(_RETURN, _FAIL | errno.ENOSYS)
    denied = _step(_RETURN, _FAIL | errno.EPERM)
    argument = _step(_LOAD, _ARGUMENT_FIELD)
    no_user_namespace = (argument, _when(_HAS_BIT, _CLONE_NEWUSER, denied), allow)
    usual_families = (argument, *(_when(_EQUALS, family, allow) for family in _FAMILIES), denied)
    rules = (
        _step(_LOAD, _CALL_FIELD),
        _when(_AT_LEAST, _FIRST_X32_CALL, absent),
        *(_when(_EQUALS, call[machine], absent) for call in _ABSENT.values()),
        _when(_EQUALS, _CLONE[machine], *no_user_namespace),
        _when(_EQUALS, _UNSHARE[machine], *no_user_namespace),
        _when(_EQUALS, _SOCKET[machine], *usual_families),
        allow,
    )
    return _step(_LOAD, _ABI_FIELD) + _when(_EQUALS, _ABI[machine], *rules) + absent


def _step(operation: int, value: int, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, 0, skip_if_false, value)


def _when(test: int, value: int, *steps: bytes) -> bytes:
    """The steps run if the test holds for what was last loaded."""
    body = b"".join(steps)
    return _step(test, value, len(body) // 8) + body
