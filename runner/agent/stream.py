"""A message put together from the Messages API's stream events. The SDK's own accumulator builds a typed
model of every event, which costs more than the rest of a turn, and it accepts a stream that ends early."""

import json
from collections import defaultdict
from typing import Any

from runner.agent.exchange import Block

_PIECES = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class StreamedMessage:
    def __init__(self) -> None:
        self.fields: dict[str, Any] = {}
        self.usage: dict[str, Any] = {}
        self.characters = 0
        self._blocks: dict[int, Block] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    def add(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "message_start":
                self._update(event["message"], event["message"].get("usage"))
                self._blocks.update(enumerate(event["message"].get("content") or ()))
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "content_block_delta" if name := _PIECES.get(event["delta"]["type"]):
                self._pieces[event["index"], name].append(event["delta"][name])
                self.characters += len(event["delta"][name])
            case "message_delta":
                self._update(event["delta"], event.get("usage"))

    def blocks(self) -> tuple[Block, ...]:
        """As they can be sent back: the API refuses blank text, and a message that ends in thinking."""
        blocks = {index: dict(block) for index, block in self._blocks.items()}
        for (index, name), pieces in self._pieces.items():
            text = "".join(pieces)
            if name == "signature":
                blocks[index][name] = pieces[-1]
            elif name != "partial_json":
                blocks[index][name] = (blocks[index].get(name) or "") + text
            elif text:
                blocks[index]["input"] = _arguments(text)
        kept = [block for block in blocks.values() if block["type"] != "text" or block["text"].strip()]
        while kept and kept[-1]["type"] in ("thinking", "redacted_thinking"):
            kept.pop()
        # A lone surrogate is valid JSON, and can be neither stored nor sent.
        return tuple(json.loads(json.dumps(kept, ensure_ascii=False).encode(errors="replace")))

    def _update(self, fields: dict[str, Any], usage: dict[str, Any] | None) -> None:
        self.fields |= fields
        self.usage |= {
            name: n for name, n in (usage or {}).items() if n or (n == 0 and name not in self.usage)
        }


def _arguments(text: str) -> dict[str, Any]:
    try:
        arguments = json.loads(text)
    except ValueError:
        return {}
    return arguments if isinstance(arguments, dict) else {}
