"""What happens in a run, in the order that it happens. The log only ever grows."""

import time
from typing import Annotated, Any, Literal

from pydantic import Field

from runner.frozen import Frozen
from runner.record.judgement import Grade, Judgement, Strength
from runner.task.contract import Contract

Stop = Literal[
    "submitted", "max_turns", "max_cost", "timeout", "stalled", "blocked", "refused", "interrupted", "error"
]


class Timed(Frozen):
    at: float = Field(default_factory=time.time)


class Started(Timed):
    """The first event, and the first again each time that the run is continued."""

    type: Literal["started"] = "started"
    command: Literal["run", "verify", "continue"]
    contract: Contract
    model: str | None
    sandbox: str
    branch: str | None = None
    grants: tuple[str, ...] = ()
    batch: str | None = None
    """The batch, or the set of repeats, that this run is a trial of."""
    source: str | None = None
    """The task's file, or its GitHub issue's URL."""


class Phase(Timed):
    type: Literal["phase"] = "phase"
    name: str


class Notice(Timed):
    """Something that the user should know, which is not part of the verdict."""

    type: Literal["notice"] = "notice"
    text: str


class Conversation(Timed):
    """The model's history starts here: at the first turn, and afresh near the context limit."""

    type: Literal["conversation"] = "conversation"
    system: str
    opening: str
    tools: tuple[dict[str, Any], ...] = ()
    model: str = ""


class Usage(Frozen):
    input: int = 0
    """Uncached tokens only."""
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def total(self) -> int:
        return self.input + self.cache_read + self.cache_write + self.output


class Turn(Timed):
    """One model call. A reply that was billed but unusable is a turn too."""

    type: Literal["turn"] = "turn"
    number: int
    blocks: tuple[dict[str, Any], ...]
    """The reply in the Messages API's form, exactly as it must be sent back. Empty if it was unusable."""
    discarded: tuple[dict[str, Any], ...] = ()
    """What an unusable reply held. It was neither run nor sent back."""
    stop_reason: str | None = None
    """None when the reply never reached its end."""
    usage: Usage = Usage()
    cost_usd: float | None
    seconds: float

    @property
    def calls(self) -> list[dict[str, Any]]:
        return [block for block in self.blocks if block["type"] == "tool_use"]

    def said(self, kind: Literal["text", "thinking"]) -> str:
        return "\n\n".join(block[kind] for block in self.blocks if block["type"] == kind and block.get(kind))


class Action(Timed):
    """It is written after its turn's snapshot, so a recorded action's changes are never lost."""

    type: Literal["action"] = "action"
    turn: int
    call_id: str
    code: str
    output: str
    """As the model saw it."""
    failed: bool
    empty: bool = False
    """It printed nothing, or a function that it called found nothing."""
    submitted: str | None = None
    """The summary, if it called `submit`."""
    blocked: str | None = None
    """The reason, if it called `blocked`."""
    seconds: float


class Told(Timed):
    """Text for the model that no action printed: feedback on an attempt, or a reviewer's comment."""

    type: Literal["told"] = "told"
    text: str
    kind: Literal["feedback", "comment", "note", "handover"] = "feedback"
    """A note is the runner's own remark. A handover asks for notes to start a fresh conversation from."""


class Snapshot(Timed):
    """The files after a turn that changed them."""

    type: Literal["snapshot"] = "snapshot"
    turn: int
    tree: str
    paths: tuple[str, ...]


class Joined(Timed):
    """The files now hold what a person committed to the run's branch."""

    type: Literal["joined"] = "joined"
    commit: str


class Installed(Timed):
    """A package that the agent added to the environment."""

    type: Literal["installed"] = "installed"
    package: str


class Advice(Timed):
    """The agent ran the checks without submitting."""

    type: Literal["advice"] = "advice"
    turn: int
    red: bool


class Gated(Timed):
    """A call of a function that has no undo. It is written before the function runs."""

    type: Literal["gated"] = "gated"
    turn: int
    name: str
    arguments: dict[str, Any]
    allowed: bool


class Returned(Timed):
    """What the last gated call gave. A turn that is run again after a kill gets this, not a second call."""

    type: Literal["returned"] = "returned"
    result: str
    failed: bool


class Attempt(Timed):
    type: Literal["attempt"] = "attempt"
    turn: int
    tree: str
    summary: str
    """The agent's claim. It is never an input to the verdict."""
    visible: Judgement
    """Without the hidden tests. It alone steers the agent."""
    recorded: Judgement


class Measured(Timed):
    type: Literal["measured"] = "measured"
    tree: str
    strength: Strength


class Consulted(Timed):
    """A model call apart from the agent's turns."""

    type: Literal["consulted"] = "consulted"
    purpose: Literal["derived tests", "rubric"]
    cost_usd: float | None


class Graded(Timed):
    type: Literal["graded"] = "graded"
    tree: str
    grades: tuple[Grade, ...]


class LeftOut(Timed):
    """Caches and ignored files that were in the worktree, and are in no snapshot."""

    type: Literal["left_out"] = "left_out"
    paths: tuple[str, ...]


class Stopped(Timed):
    type: Literal["stopped"] = "stopped"
    stop: Stop
    detail: str = ""


class FileChange(Frozen):
    path: str
    added: int | None
    """None for a binary file."""
    removed: int | None


class Saved(Timed):
    """The last event: the work is on the branch."""

    type: Literal["saved"] = "saved"
    tree: str
    commit: str | None
    """None for `verify`, which makes no branch."""
    branch: str | None = None
    """Only when it is not the one that the run started with."""
    files: tuple[FileChange, ...]


Event = Annotated[
    Started
    | Phase
    | Notice
    | Conversation
    | Turn
    | Action
    | Told
    | Snapshot
    | Joined
    | Installed
    | Advice
    | Gated
    | Returned
    | Attempt
    | Measured
    | Consulted
    | Graded
    | LeftOut
    | Stopped
    | Saved,
    Field(discriminator="type"),
]
