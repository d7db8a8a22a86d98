"""Source that notes in a log when its changed statements run. Unlike a tracer this costs nothing elsewhere,
follows subprocesses and compilers, works under any test runner, and leaves the repo's coverage tool alone."""

from dataclasses import dataclass

LOG = "/tmp/runner-lines"
"""Each line is a mark, a space and, where it is known, the file of the test that reached it."""


@dataclass(frozen=True)
class Marked:
    source: bytes
    lines: dict[str, tuple[int, ...]]
    """For each statement's mark, in the order of the text: the changed lines that are its own."""
