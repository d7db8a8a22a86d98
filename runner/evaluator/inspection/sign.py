"""Something in a file that a person should look at."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sign:
    line: int
    text: str
    """What it is. Signs of one file that say the same are counted together."""
