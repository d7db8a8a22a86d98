"""The messages between host, supervisor and worker: a kind, a length and a payload.

Towards the sandbox a payload is marshalled. Towards the host, which trusts nothing, it is plain bytes.
"""

import marshal
import os
import struct

HEADER = struct.Struct(">cI")
OUTCOME = struct.Struct(">i??")
"""Starts a `DONE` payload of the supervisor: the status, timed out, restarted. The output follows."""
LARGEST_CALL = 16 * 2**20

REQUEST, ANSWER = b"q", b"a"
DONE, FAILED, CALL, SCREEN = b"d", b"f", b"c", b"s"

BOOT = """\
import marshal, sys
sys.path[:] = [folder for folder in sys.path if folder]
sources, arguments = marshal.load(sys.stdin.buffer)
for name, source in sources:
    module = sys.modules[name] = type(sys)(name)
    exec(compile(source, "<kernel>", "exec"), vars(module))
kept = [sys.modules.pop(name) for name, _ in sources]
module.main(*arguments)
"""
"""For `python -c`: loads modules from standard input and calls `main` in the last. It leaves no name in
`sys.modules`, and no file of the workspace can stand in for a module that it needs."""


def portable(value: object) -> bytes:
    """In the marshal format that every Python 3 reads."""
    return marshal.dumps(value, 2)  # type: ignore[arg-type]


def frame(kind: bytes, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, len(payload)) + payload


def send(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def receive(descriptor: int) -> bytes:
    """The next payload from a trusted sender. Once that is gone, this process has no purpose."""
    _, size = HEADER.unpack(_exactly(descriptor, HEADER.size))
    return _exactly(descriptor, size)


def _exactly(descriptor: int, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        data += os.read(descriptor, min(size - len(data), 2**20)) or os._exit(0)
    return bytes(data)
