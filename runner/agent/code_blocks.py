"""Any other smolagents model. It reads and writes plain text, with its code in fenced blocks."""

import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import smolagents
from smolagents import ChatMessage, MessageRole, Model

from runner.agent.exchange import (
    OVERFLOW,
    AgentModel,
    Block,
    Overflow,
    Reply,
    Request,
    Unavailable,
    code_of,
    python_call,
)
from runner.agent.prices import Tariff
from runner.agent.retries import may_pass, retry_after
from runner.errors import InputError, RunError
from runner.record.events import Usage
from runner.settings import Settings

_CODE = re.compile(
    r"^(?P<indent> *)(?P<fence>`{3,}) *(?:python3?|py)(?:[ \t][^`\n]*)?\n"
    r"(?P<fenced>.*?)(?:(?P<end>^(?P=indent)(?P=fence)`*[ \t]*$)|\Z)"
    r"|^<code>(?P<tagged>.*?)(?:(?P<end_tag></code>)|\Z)",
    re.MULTILINE | re.DOTALL | re.IGNORECASE,
)


class CodeBlockModel(AgentModel):
    calls_tools = False

    def __init__(self, model: Model, provider: str | None, settings: Settings) -> None:
        super().__init__(model_id=model.model_id)
        self._model, self.service = model, f"{provider} {model.model_id}"
        self._tariff = Tariff(model.model_id or "", provider, settings.price)
        self.priced = self._tariff.cost(Usage()) is not None
        weights = getattr(getattr(model, "model", None), "config", None)
        trained_on = getattr(weights, "max_position_embeddings", None)
        self.window = settings.context_window or self._tariff.window or trained_on or 128_000

    def reply(self, request: Request) -> Reply:
        messages: list[Any] = [_chat("system", request.system)]
        messages += (_chat(m["role"], "\n".join(map(_render, m["content"]))) for m in request.messages)
        try:
            answer = self._model.generate(messages)
        except Exception as error:  # Each provider has exceptions of its own.
            raise _classify(error) from None
        counts = answer.token_usage
        usage = Usage(input=counts.input_tokens, output=counts.output_tokens) if counts else None
        cost = self._tariff.cost(usage) if usage else None
        text, finish = _content(answer), _finish_reason(answer)
        if finish == "content_filter":
            return Reply(tuple(_text(text)), "refusal", usage, cost)
        try:
            blocks = tuple(parse(text) if request.tools else _text(text))
        except EOFError:
            return Reply(tuple(_text(text)), "max_tokens", usage, cost)
        blocks += () if finish == "length" else tuple(_tool_calls(answer))
        if any(block["type"] == "tool_use" for block in blocks):
            return Reply(blocks, "tool_use", usage, cost)
        return Reply(blocks, "max_tokens" if finish == "length" else "end_turn", usage, cost)


def load_provider(provider: str, name: str, settings: Settings) -> Model:
    once: dict[str, Any] = {"api_base": settings.endpoint, "retry": False}
    try:
        match provider:
            case "openai":
                key = os.environ.get("OPENAI_API_KEY") or "no-key"
                return smolagents.OpenAIModel(name, api_key=key, client_kwargs={"max_retries": 0}, **once)
            case "litellm":
                return smolagents.LiteLLMModel(name, **once)
            case "huggingface":
                return smolagents.InferenceClientModel(name, retry=False)
            case _:
                longest = min((settings.context_window or 16_384) // 4, 4096)
                return smolagents.TransformersModel(name, max_new_tokens=longest)
    except Exception as error:
        raise InputError(f"Cannot load {provider}:{name}. {error}") from None


def parse(text: str) -> Iterator[Block]:
    """Text and calls, in their order. `EOFError` means that the text ends inside its first block.
    A later block that is cut off is dropped: small models write on until they are stopped."""
    text, start = text.replace("\r\n", "\n"), 0
    for found in _CODE.finditer(text):
        if not (found["end"] or found["end_tag"]):
            if not start:
                raise EOFError
            return
        yield from _text(text[start : found.start()])
        code = found["fenced"] or found["tagged"] or ""
        yield _call(re.sub(f"(?m)^{found['indent'] or ''}", "", code).strip("\n"))
        start = found.end()
    yield from _text(text[start:])


def _content(answer: ChatMessage) -> str:
    content = answer.content or ""
    text = content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
    return text.encode(errors="replace").decode()


def _finish_reason(answer: ChatMessage) -> str | None:
    """smolagents leaves it in the provider's raw response, which has OpenAI's form where there is one."""
    choices = getattr(answer.raw, "choices", None)
    return choices[0].finish_reason if choices else None


def _tool_calls(answer: ChatMessage) -> Iterator[Block]:
    """Some models call a tool although they were offered none."""
    for call in answer.tool_calls or ():
        arguments = call.function.arguments
        with suppress(TypeError, ValueError):
            arguments = json.loads(arguments)
        yield _call(arguments.get("code") if isinstance(arguments, dict) else arguments)


def _text(text: str) -> Iterator[Block]:
    if text.strip():
        yield {"type": "text", "text": text.strip()}


def _call(code: object) -> Block:
    return python_call(f"call_{secrets.token_hex(6)}", code)


def _render(block: Block) -> str:
    if block["type"] == "tool_use":
        code = code_of(block) or ""
        fence = "`" + max(["``", *re.findall("`+", code)], key=len)
        return f"{fence}python\n{code}\n{fence}"
    return f"Output:\n{block['content']}" if block["type"] == "tool_result" else block.get("text", "")


def _chat(role: str, text: str) -> ChatMessage:
    return ChatMessage(MessageRole(role), [{"type": "text", "text": text}])


def _classify(error: Exception) -> RunError:
    cause = f"The model failed with {type(error).__name__}: {str(error)[:500].rstrip('.')}."
    response = getattr(error, "response", None)
    status = getattr(response, "status_code", None) or 0
    if may_pass(status):
        return Unavailable(cause, retry_after(getattr(response, "headers", {})))
    if re.search(OVERFLOW, str(error)):
        return Overflow(cause)
    return Unavailable(cause) if re.search("Connection|Timeout", type(error).__name__) else RunError(cause)
