"""Claude, and any other server that speaks the Messages API, through the official SDK."""

import json
import os
import re
import time
from collections.abc import Iterable
from typing import Any

import anthropic
import httpx2
from pydantic_core import to_json

from runner.agent.exchange import OVERFLOW, AgentModel, Overflow, Reply, Request, StaleHistory, Unavailable
from runner.agent.prices import Tariff
from runner.agent.retries import may_pass, retry_after
from runner.agent.stream import StreamedMessage
from runner.errors import InputError, RunError
from runner.record.events import Usage
from runner.settings import Settings

STREAM_SECONDS = 1800
"""The SDK limits only the silences in a stream, and pings alone could keep one open for ever."""
_DEFAULT_ENDPOINT = "https://api.anthropic.com"
_TIMEOUT = httpx2.Timeout(300, connect=10)
_THINKING_BUDGETS = {"low": 1024, "medium": 4096, "high": 16_000, "xhigh": 24_000, "max": 32_000}
_PASSING_TYPES = {"overloaded_error", "api_error", "rate_limit_error", "timeout_error", None}
_STALE = r"different conversation|signature.*thinking|thinking.*cannot be modified"
_WAYS_FORWARD = {
    401: " Check ANTHROPIC_API_KEY.",
    404: " Check the model's id and the endpoint.",
}


class MessagesModel(AgentModel):
    def __init__(self, model_id: str, settings: Settings, client: anthropic.Anthropic) -> None:
        super().__init__(model_id=model_id)
        self._client, self.service = client, f"{client.base_url} {model_id}"
        self._tariff = Tariff(model_id, "anthropic", settings.price)
        self.priced = self._tariff.cost(Usage()) is not None
        self.window = settings.context_window or self._tariff.window or 200_000
        self._parameters = {"model": model_id, **parameters(model_id, settings.effort, self.window)}
        self._cache = {"type": "ephemeral"} | ({"ttl": "1h"} if settings.cache_ttl == "1h" else {})

    def reply(self, request: Request) -> Reply:
        try:
            return self._stream(request)
        except anthropic.APIStatusError as error:
            raise _classify(error, self._client.api_key or self._client.auth_token) from None
        except anthropic.APIConnectionError as error:
            host = self._client.base_url.netloc.decode()
            raise Unavailable(f"The connection to {host} failed: {error.__cause__ or error}.") from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Unavailable(f"The model service sent a malformed stream: {error!r}.") from None
        except anthropic.AnthropicError as error:
            raise RunError(f"The model service cannot be called: {error}") from None

    def _stream(self, request: Request) -> Reply:
        body = self._parameters | {"stream": True, "messages": request.messages}
        body["system"] = [{"type": "text", "text": request.system, "cache_control": self._cache}]
        if request.tools:
            body |= {"tools": request.tools, "cache_control": self._cache}
        message, deadline = StreamedMessage(), time.monotonic() + STREAM_SECONDS
        # `messages.create` would walk the whole history in Python on every turn.
        with self._client.post(
            "/v1/messages",
            cast_to=object,
            content=to_json(body),
            stream=True,
            stream_cls=anthropic.Stream[object],
        ) as stream:
            try:
                for event in _events(stream):
                    message.add(event)
                    if event.get("type") == "message_start":
                        request.billed = self._bill(message)
                    if request.abandoned or time.monotonic() > deadline:
                        break
            finally:
                request.billed = self._bill(message) if message.usage else None
        if not (stop_reason := message.fields.get("stop_reason")):
            raise Unavailable("The model's reply broke off before its end.")
        details = message.fields.get("stop_details") or {}
        detail = ": ".join(filter(None, [details.get("category"), details.get("explanation")]))
        bill = request.billed or Reply()
        return Reply(message.blocks(), stop_reason, bill.usage, bill.cost_usd, detail)

    def _bill(self, message: StreamedMessage) -> Reply:
        counts = message.usage
        # The count of output comes only with the stream's end.
        unreported = 0 if message.fields.get("stop_reason") else message.characters // 4
        usage = Usage(
            input=counts.get("input_tokens", 0),
            cache_read=counts.get("cache_read_input_tokens", 0),
            cache_write=counts.get("cache_creation_input_tokens", 0),
            output=max(counts.get("output_tokens", 0), unreported),
        )
        hour_writes = counts.get("cache_creation", {}).get("ephemeral_1h_input_tokens") or 0
        return Reply(usage=usage, cost_usd=self._tariff.cost(usage, hour_writes))


def connect(endpoint: str | None, key: str | None) -> anthropic.Anthropic:
    if endpoint is None and "ANTHROPIC_BASE_URL" in os.environ:
        endpoint = _DEFAULT_ENDPOINT  # The variable is empty, as CI leaves it, and the SDK would use that.
    try:
        return anthropic.Anthropic(base_url=endpoint, api_key=key, max_retries=0, timeout=_TIMEOUT)
    except (anthropic.AnthropicError, httpx2.InvalidURL) as error:
        raise InputError(f"The model's client cannot be set up: {error}") from None


def _events(stream: anthropic.Stream[object]) -> Iterable[Any]:
    """A server that cannot stream sends the whole message, which is what a stream starts with."""
    if stream.response.headers.get("content-type", "").startswith("application/json"):
        return [{"type": "message_start", "message": json.loads(stream.response.read())}]
    return stream


def parameters(model_id: str, effort: str, window: int) -> dict[str, Any]:
    """What each generation accepts. A model that is not Claude gets only what every server knows."""
    room = max(window // 4, 2048)
    version = re.search(r"claude-(?:[a-z]+-)?(\d+)(?:[-.](\d{1,2}))?(?!\d)", model_id)
    generation = (int(version[1]), int(version[2] or 0)) if version else (0, 0)
    if generation < (4, 5):
        return {"max_tokens": min(room, 8192)}
    max_tokens = min(room, 64_000)
    if generation == (4, 5):
        budget = min(_THINKING_BUDGETS[effort], max_tokens // 2)
        return {"max_tokens": max_tokens, "thinking": {"type": "enabled", "budget_tokens": budget}}
    return {
        "max_tokens": max_tokens,
        "thinking": {"type": "adaptive", "display": "summarized"},
        "output_config": {"effort": "high" if (generation, effort) == ((4, 6), "xhigh") else effort},
    }


def _classify(error: anthropic.APIStatusError, key: str | None) -> RunError:
    status, said = error.status_code, str(error.api_message or error.message)
    if key and len(key) > 8:
        said = said.replace(key, "[the key]")
    kind = " ".join(str(part) for part in (status != 200 and status, error.type) if part)
    cause = f"The model service answered {kind}: {said[:500].rstrip('.')}."
    if status == 413 or (status in (200, 400) and re.search(OVERFLOW, said)):
        maximum = re.search(r"> (\d+)", said)
        return Overflow(cause, int(maximum[1]) if maximum else None)
    if status == 400 and re.search(_STALE, said):
        return StaleHistory(cause)
    # An error inside a stream comes with the status of the stream's start.
    passing = error.type in _PASSING_TYPES if status == 200 else may_pass(status)
    passing = {"true": True, "false": False}.get(error.response.headers.get("x-should-retry", ""), passing)
    if (error.error_code or "").endswith("spend_limit_reached"):
        return RunError(f"{cause} Raise the account's spend limit, then use `runner continue`.")
    if passing:
        return Unavailable(cause, retry_after(error.response.headers))
    return RunError(cause + _WAYS_FORWARD.get(status, ""))
