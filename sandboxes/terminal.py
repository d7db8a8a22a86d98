"""The user's terminal, while it is lent to a shell in a sandbox."""

import os
import select
import shutil
import struct
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager

from sandboxes.channel import Channel

KEYBOARD, SCREEN = 0, 1
_END_OF_INPUT = b"\x04"


@contextmanager
def raw() -> Iterator[None]:
    if not os.isatty(KEYBOARD):
        yield
        return
    settings = termios.tcgetattr(KEYBOARD)
    try:
        tty.setraw(KEYBOARD, termios.TCSANOW)
        yield
    finally:
        termios.tcsetattr(KEYBOARD, termios.TCSADRAIN, settings)


def size() -> bytes:
    """As a `struct winsize`."""
    columns, lines = shutil.get_terminal_size()
    return struct.pack("HHHH", lines, columns, 0, 0)


def events(channel: Channel) -> Iterator[bytes | None]:
    """The keys typed (none if only the window's size has changed), or None when the sandbox speaks."""
    sources, window = [channel.fileno(), KEYBOARD], size()
    while True:
        ready = select.select(sources, [], [], 0.2)[0]
        if channel.fileno() in ready:
            yield None
        if KEYBOARD in ready:
            if keys := os.read(KEYBOARD, 4096):
                yield keys
            else:
                sources.remove(KEYBOARD)
        elif not ready and KEYBOARD not in sources:  # Until the shell, and whatever it runs, has taken it.
            yield _END_OF_INPUT
        elif window != (window := size()):
            yield b""
