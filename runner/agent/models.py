"""Choosing the model. Nothing heavy is imported until it is loaded."""

import json
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from runner.agent.limits import Clock
from runner.errors import InputError, RunError
from runner.record.events import Event
from runner.settings import DEFAULT_MODEL, Settings
from runner.text import read_text

if TYPE_CHECKING:
    from smolagents import Model

    from runner.agent.exchange import AgentModel, Reply

SCRIPTED = ("replay", "oracle", "noop")
PROVIDERS = {
    "openai": "openai",
    "litellm": "litellm",
    "huggingface": "huggingface_hub",
    "transformers": "transformers",
}
"""Each with the package that it needs."""
_OPENAI_VARIABLES = ("OPENAI_API_KEY", "OPENAI_BASE_URL")


@dataclass(frozen=True)
class Answer:
    text: str
    cost_usd: float | None


class ModelSource:
    """Safe to share between runs and threads."""

    def __init__(
        self,
        name: str,
        build: Callable[[], "AgentModel"] | None = None,
        script: Sequence[str] = (),
        solution: bytes | None = None,
    ) -> None:
        self.name, self.scripted, self.solution = name, build is None, solution
        self._build, self._script = build, script
        self._model: AgentModel | None = None
        self._lock = threading.Lock()

    def load(self, events: Sequence[Event] = ()) -> "AgentModel":
        """A scripted model goes on from where it is in `events`."""
        with self._lock:
            import_module("runner.agent.agent")
            if self._build is None:
                from runner.agent.scripted import ScriptedModel

                return ScriptedModel(self.name, self._script, events)
            self._model = self._model or self._build()
            return self._model

    def ask(self, system: str, prompt: str) -> Answer:
        """One call, outside any conversation. What failed tries were billed is in its cost."""
        if self.scripted:
            raise InputError(f"The model {self.name} only plays a script. This needs a real one.")
        model = self.load()
        from runner.agent.exchange import Request
        from runner.agent.retries import call_model

        replies: list[Reply] = []
        request = Request(system, [{"role": "user", "content": [{"type": "text", "text": prompt}]}])
        reply = call_model(model, request, Clock(), wasted=replies.append)
        if reply.stop_reason not in ("end_turn", "stop_sequence"):
            raise RunError(f"The model gave no whole answer: {reply.stop_reason}. {reply.detail}".strip())
        cost = None if reply.cost_usd is None else sum(each.cost_usd or 0 for each in (*replies, reply))
        return Answer(reply.text, cost)


def choose_model(
    settings: Settings, *, replay: Path | None, solution: bytes | None, given: "Model | None" = None
) -> ModelSource:
    if given is not None:
        return ModelSource(given.model_id or type(given).__name__, partial(_wrap, given, None, settings))
    name = (settings.model or DEFAULT_MODEL).strip()
    match name.lower():
        case "noop":
            return ModelSource("noop")
        case "replay":
            return ModelSource("replay", script=_read_replay(replay))
        case "oracle" if solution is None:
            raise InputError("The model oracle applies the task's `solution`, and this task names none.")
        case "oracle":
            return ModelSource("oracle", script=["apply_solution()"], solution=solution)
    endpoint = settings.endpoint or os.environ.get("ANTHROPIC_BASE_URL") or None
    provider, _, model_id = name.partition(":")
    if model_id and provider.lower() in PROVIDERS:
        return _provided(provider.lower(), model_id, settings)
    if endpoint is None and "claude" not in name:
        raise InputError(
            f"{name!r} is not a model. Use a Claude id such as {DEFAULT_MODEL}; {', '.join(SCRIPTED)}; "
            f"PROVIDER:NAME with {', '.join(PROVIDERS)}; or set RUNNER_ENDPOINT to a server that has it."
        )
    if endpoint and not endpoint.lower().startswith(("http://", "https://")):
        raise InputError("The model's endpoint must be an address that starts with http:// or https://.")
    return ModelSource(name, partial(_messages, name, settings, endpoint, _key(name, settings)))


def _provided(provider: str, name: str, settings: Settings) -> ModelSource:
    if not find_spec(PROVIDERS[provider]):
        raise InputError(f"The model {provider}:{name} needs the package {PROVIDERS[provider]}. Install it.")
    if provider == "openai" and not (settings.endpoint or any(map(os.environ.get, _OPENAI_VARIABLES))):
        raise InputError(f"openai:{name} needs OPENAI_API_KEY, or RUNNER_ENDPOINT for a server of your own.")
    return ModelSource(f"{provider}:{name}", partial(_from_provider, provider, name, settings))


def _key(model: str, settings: Settings) -> str | None:
    """None leaves the SDK to use a token or a profile."""
    if key := os.environ.get("ANTHROPIC_API_KEY", "").strip():
        if not (key.isascii() and key.isprintable()):  # The HTTP library's complaint would quote it.
            raise InputError("ANTHROPIC_API_KEY holds a character that no key has. Copy it again.")
        return key
    if os.environ.get("ANTHROPIC_AUTH_TOKEN") or os.environ.get("ANTHROPIC_PROFILE"):
        return None
    if settings.endpoint:
        return "no-key"
    raise InputError(
        f"{model} needs a key: set ANTHROPIC_API_KEY. Or try a task that has a replay.json, such as those "
        "in examples/, with --model replay (MODEL=replay for make), which needs no key."
    )


def _read_replay(path: Path | None) -> list[str]:
    if path is None or not path.is_file():
        missing = f"{path} is missing" if path else "this task has none"
        raise InputError(f"The model replay plays the replay.json beside the task's file, and {missing}.")
    try:
        script = json.loads(read_text(path, limit=64 * 2**20))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(script, list) or not all(isinstance(code, str) for code in script):
        raise InputError(f"{path} must be a JSON list of strings, each with the Python of one turn.")
    return [code.encode(errors="replace").decode() for code in script]


def _messages(name: str, settings: Settings, endpoint: str | None, key: str | None) -> "AgentModel":
    from runner.agent.claude import MessagesModel, connect

    return MessagesModel(name, settings, connect(endpoint, key))


def _from_provider(provider: str, name: str, settings: Settings) -> "AgentModel":
    from runner.agent.code_blocks import load_provider

    # A listed price is that of the provider's own service.
    listed = provider if provider == "openai" else None
    return _wrap(load_provider(provider, name, settings), listed, settings)


def _wrap(model: "Model", provider: str | None, settings: Settings) -> "AgentModel":
    from runner.agent.code_blocks import CodeBlockModel

    return CodeBlockModel(model, provider, settings)
