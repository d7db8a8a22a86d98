"""The host's end of the byte stream to a kernel. What comes out of it is hostile until checked."""

import socket
import struct
import time
from contextlib import suppress
from pathlib import Path

from sandboxes.kernel.frames import HEADER
from sandboxes.protocol import SandboxError

_STREAM_HEADER = struct.Struct(">BxxxL")
_STDOUT = 1
_LONGEST_WAIT = 10**8


class Channel:
    """Every wait has a deadline on the monotonic clock, and every message a limit on its size."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def fileno(self) -> int:
        return self._connection.fileno()

    def send(self, data: bytes, deadline: float) -> None:
        try:
            self._wait_until(deadline)
            with suppress(ConnectionError):  # The kernel is gone, and reading its reply will tell why.
                self._connection.sendall(data)
        except OSError as error:
            raise self._lost(error) from None

    def receive(self, limit: int, deadline: float) -> tuple[bytes, bytes]:
        """The kind and payload of the next message."""
        try:
            kind, size = HEADER.unpack(self._read(HEADER.size, deadline))
            if size > limit:
                raise SandboxError(f"The sandbox sent a message of {size:,} bytes; the limit is {limit:,}.")
            return kind, self._read(size, deadline)
        except OSError as error:
            raise self._lost(error) from None

    def shut(self) -> None:
        """From any thread. The kernel exits when it sees this."""
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def last_words(self) -> str:
        """The end of what the kernel, or whatever was to start it, wrote to standard error."""
        return ""

    def _read(self, size: int, deadline: float) -> bytes:
        data = bytearray()
        while len(data) < size:
            data += self._read_some(size - len(data), deadline)
        return bytes(data)

    def _read_some(self, most: int, deadline: float) -> bytes:
        self._wait_until(deadline)
        if data := self._connection.recv(min(most, 2**20)):
            return data
        raise ConnectionResetError

    def _wait_until(self, deadline: float) -> None:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._connection.settimeout(min(left, _LONGEST_WAIT))

    def _lost(self, error: OSError) -> SandboxError:
        if isinstance(error, TimeoutError):
            return SandboxError("The sandbox stopped answering.")
        if words := self.last_words().strip():
            return SandboxError(f"The sandbox ended: {words}")
        return SandboxError("The sandbox ended: it was killed, its time ran out, or its engine stopped.")


class PlainChannel(Channel):
    def __init__(self, connection: socket.socket, errors: Path) -> None:
        super().__init__(connection)
        self._errors = errors

    def last_words(self) -> str:
        with self._errors.open(encoding="utf-8", errors="replace") as file:
            return file.read(2000)


class MultiplexedChannel(Channel):
    """Docker cuts standard output and error into chunks, each with a header, wherever it likes."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__(connection)
        self._stream, self._left, self._errors = _STDOUT, 0, b""

    def last_words(self) -> str:
        return self._errors.decode(errors="replace")

    def remainder(self, deadline: float) -> str:
        """Read both streams until they close or the deadline comes, and give the end of what they held."""
        with suppress(OSError):
            while True:
                written = self._read_some(2**16, deadline)
                self._errors = (self._errors + written)[-2000:]
        return self.last_words()

    def _read_some(self, most: int, deadline: float) -> bytes:
        header = b""
        while not self._left:
            header += super()._read_some(_STREAM_HEADER.size - len(header), deadline)
            if len(header) == _STREAM_HEADER.size:
                (self._stream, self._left), header = _STREAM_HEADER.unpack(header), b""
        data = super()._read_some(min(most, self._left) if self._stream == _STDOUT else self._left, deadline)
        self._left -= len(data)
        if self._stream == _STDOUT:
            return data
        self._errors = (self._errors + data)[-2000:]
        return b""
