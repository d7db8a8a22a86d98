"""What the Messages API demands of a request, and how it counts tokens: one reading of its documentation."""

import hashlib
import json
import re
import threading

PARAMETERS = {
    *("model", "max_tokens", "messages", "system", "stream", "tools", "tool_choice", "thinking"),
    *("output_config", "cache_control", "stop_sequences", "metadata", "service_tier"),
}
LOOK_BACK, SMALLEST_CACHED, MOST_MARKERS = 20, 512, 4


class Rejected(Exception):
    pass


def tokens(text):
    return len(text) // 4 + 1


def sign(prefix, thought):
    return hashlib.sha256(f"{prefix}{thought}".encode()).hexdigest()


def require(condition, message):
    if not condition:
        raise Rejected(message)


class Ledger:
    def __init__(self, window):
        self.window, self.input_tokens, self.cached_tokens = window, 0, 0
        self._cache, self._lock = set(), threading.Lock()

    def admit(self, request):
        """A digest of the whole prompt, and its usage."""
        _check_parameters(request)
        _check_turns(request)
        digest, prefixes, marked, size = hashlib.sha256(request["model"].encode()), [], [], 0
        for role, block in _blocks(request):
            if block.get("type") == "thinking":
                bound = block["signature"] == sign(digest.hexdigest(), block["thinking"])
                require(
                    bound, "Invalid `signature` in `thinking` block: it is bound to a different conversation"
                )
            text = json.dumps({k: v for k, v in block.items() if k != "cache_control"}, sort_keys=True)
            digest.update(f"{role}{text}".encode())
            size += tokens(text)
            prefixes.append((digest.hexdigest(), size))
            marked += [len(prefixes) - 1] * bool(block.get("cache_control"))
        marked += [len(prefixes) - 1] * bool(request.get("cache_control"))
        require(len(marked) <= MOST_MARKERS, "A maximum of 4 blocks with cache_control may be provided")
        require(size <= self.window, f"prompt is too long: {size} tokens > {self.window} maximum")
        stored = [prefixes[at] for at in marked if prefixes[at][1] >= SMALLEST_CACHED]
        near = (prefix for at in marked for prefix in prefixes[max(at - LOOK_BACK, 0) : at + 1])
        with self._lock:
            read = max((count for key, count in near if key in self._cache), default=0)
            self._cache.update(key for key, _ in stored)
            self.input_tokens += size
            self.cached_tokens += read
        written = max((count for _, count in stored), default=read) - read
        return digest.hexdigest(), {
            "input_tokens": size - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
        }


def _content(holder):
    return [{"type": "text", "text": holder}] if isinstance(holder, str) else holder


def _blocks(request):
    yield from (("tool", tool) for tool in request.get("tools", ()))
    yield from (("system", block) for block in _content(request.get("system", ())))
    for message in request["messages"]:
        yield from ((message["role"], block) for block in _content(message["content"]))


def _check_parameters(request):
    unknown = request.keys() - PARAMETERS
    require(not unknown, f"{', '.join(sorted(unknown))}: Extra inputs are not permitted")
    require(request.keys() >= {"model", "max_tokens", "messages"}, "Field required")
    require(request.get("tool_choice", {}).get("type") not in ("any", "tool"), "tool_choice cannot be forced")
    thinking = request.get("thinking", {})
    if re.search(r"-4-5", request["model"]):
        require(thinking.get("type") != "adaptive", "adaptive thinking is not supported on this model")
        require("haiku" not in request["model"] or "output_config" not in request, "effort is not supported")
        require(
            1024 <= thinking.get("budget_tokens", 1024) < request["max_tokens"], "budget_tokens is invalid"
        )
    elif "-4-6" not in request["model"]:
        require(thinking.get("type") != "enabled", "thinking.type.enabled is not supported on this model")


def _check_turns(request):
    messages = request["messages"]
    require(messages and messages[-1]["role"] == "user", "The conversation must end with a user message")
    asked, seen = [], set()
    for message in messages:
        blocks = _content(message["content"])
        require(blocks, "all messages must have non-empty content")
        require(
            all(b["text"].strip() for b in blocks if b["type"] == "text"), "text blocks must be non-empty"
        )
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(sorted(answered) == sorted(asked), "each `tool_use` needs a `tool_result` immediately after")
        require(all(b["type"] == "tool_result" for b in blocks[: len(answered)]), "results must come first")
        asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
        require(seen.isdisjoint(asked), "`tool_use` ids must be unique")
        seen.update(asked)
        require(
            blocks[-1]["type"] != "thinking", "The final block in an assistant message cannot be `thinking`"
        )
        if asked and request.get("thinking"):
            require(blocks[0]["type"] == "thinking", "Expected `thinking` before `tool_use`")
