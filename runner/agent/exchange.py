"""The one seam between the agent and every kind of model: a request, its reply, and how a call can fail."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from smolagents import Model

from runner.errors import RunError
from runner.record.events import Usage

Block = dict[str, Any]
Message = dict[str, Any]
"""Both in the Messages API's form, whatever the model."""

PYTHON_TOOL: Block = {
    "name": "python",
    "description": "Runs Python in the sandbox, and returns what it printed.",
    "input_schema": {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]},
}
OVERFLOW = (
    r"(?i)(prompt|input) is too long|context (length|limit|size|window)|context_length|max_model_len"
    r"|too many tokens"
)
"""No service has a code for a request that does not fit, so it is known by its wording."""


@dataclass(frozen=True)
class Reply:
    blocks: tuple[Block, ...] = ()
    stop_reason: str | None = None
    usage: Usage | None = None
    cost_usd: float | None = None
    detail: str = ""
    """Why the model refused."""

    @property
    def text(self) -> str:
        return text_of(self.blocks)


@dataclass
class Request:
    system: str
    messages: Sequence[Message]
    tools: Sequence[Block] = ()
    billed: Reply | None = None
    """The model keeps here what it has been charged so far, in case the reply never comes."""
    abandoned: bool = False
    """Nobody waits for the reply any more."""


class Unavailable(RunError):
    """A failure that may pass."""

    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Overflow(RunError):
    """The conversation does not fit the model's context window."""

    def __init__(self, cause: str, window: int | None = None) -> None:
        super().__init__(cause)
        self.window = window


class StaleHistory(RunError):
    """The service no longer accepts the thinking that it once returned."""


class AgentModel(Model):
    """A smolagents model that keeps what `ChatMessage` has no room for: blocks, stop reason and cost."""

    window: int
    """The context window, in tokens."""
    priced = True
    calls_tools = True
    """Otherwise it writes code blocks."""
    service = ""
    """Calls to the same service back off together."""

    def reply(self, request: Request) -> Reply:
        """One try. It raises `Unavailable`, `Overflow`, `StaleHistory` or a plain `RunError`."""
        raise NotImplementedError


def text_of(blocks: Sequence[Block]) -> str:
    return "\n".join(block["text"] for block in blocks if block["type"] == "text").strip()


def python_call(call_id: str, code: object) -> Block:
    return {"type": "tool_use", "id": call_id, "name": PYTHON_TOOL["name"], "input": {"code": code}}


def code_of(call: Block) -> str | None:
    """None unless it is a well-formed call of the one tool."""
    arguments = call.get("input")
    code = arguments.get("code") if isinstance(arguments, dict) else None
    return code if call.get("name") == PYTHON_TOOL["name"] and isinstance(code, str) else None
