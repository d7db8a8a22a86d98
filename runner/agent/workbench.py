"""What a run hands to its agent, and what the agent hands back."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from runner.workspace.checkout import Checkout
from runner.workspace.tree import Tree
from sandboxes.protocol import Sandbox

if TYPE_CHECKING:
    from smolagents import Tool


@dataclass(frozen=True, kw_only=True)
class Workbench:
    sandbox: Sandbox
    files: Checkout
    advise: Callable[[Tree], tuple[str, bool]]
    """Runs the checks on a tree. It gives what they say, and whether that is red."""
    add_dependency: Callable[[str, Callable[[Sandbox], None]], Sandbox]
    """Gives a sandbox that has the package, on the same files, to replace the present one.
    Each sandbox that it starts on the way is first handed to the function, to be ended with the run."""
    secrets: Mapping[str, str] = field(default_factory=dict)
    ask_user: Callable[[str], bool] | None = None
    """None when the run is unattended."""
    tools: Sequence["Tool"] = ()
    stop: threading.Event = field(default_factory=threading.Event)
    """Set from another thread to interrupt the agent."""


@dataclass(frozen=True)
class Submission:
    summary: str
    turn: int
