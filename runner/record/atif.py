"""A run in the Agent Trajectory Interchange Format, which Harbor and its viewers read."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from runner.record import events
from runner.record.log import Record
from runner.record.result import result_of

Step = dict[str, Any]


def atif(record: Record) -> bytes:
    from importlib.metadata import version

    result = result_of(record)
    steps = [{"step_id": number, **step} for number, step in enumerate(_steps(record), 1)]
    calls = [turn.usage for turn in record.all(events.Turn)]
    totals = {
        f"total_{name}": sum(_tokens(usage)[name] for usage in calls) for name in _tokens(events.Usage())
    }
    kept = {"verdict", "reasons", "stop", "first_attempt", "attempts", "base", "branch"}
    trajectory = {
        "schema_version": "ATIF-v1.8",
        "session_id": record.id,
        "agent": {"name": "runner", "version": version("runner"), "model_name": result.model},
        "steps": steps,
        "final_metrics": {**totals, "total_cost_usd": result.cost_usd, "total_steps": len(steps)},
        "extra": result.model_dump(mode="json", include=kept),
    }
    return json.dumps(trajectory, indent=2).encode() + b"\n"


def _steps(record: Record) -> Iterator[Step]:
    outputs = {(action.turn, action.call_id): action.output for action in record.all(events.Action)}
    model = None
    for event in record.events:
        match event:
            case events.Started():
                model = event.model
                if event is record.all(events.Started)[0] and not record.last(events.Conversation):
                    yield _step(event, "user", event.contract.goal or event.contract.title)
            case events.Conversation():
                yield _step(event, "system", event.system)
                yield _step(event, "user", event.opening)
            case events.Told():
                yield _step(event, "user", event.text)
            case events.Turn():
                yield _agent_step(event, outputs) | {"model_name": model}


def _agent_step(turn: events.Turn, outputs: dict[tuple[int, str], str]) -> Step:
    results = [
        {"source_call_id": call["id"], "content": outputs[turn.number, call["id"]]}
        for call in turn.calls
        if (turn.number, call["id"]) in outputs
    ]
    optional = {
        "reasoning_content": turn.said("thinking"),
        "tool_calls": [
            {"tool_call_id": call["id"], "function_name": call["name"], "arguments": call["input"]}
            for call in turn.calls
        ],
        "observation": results and {"results": results},
        "metrics": {**_tokens(turn.usage), "cost_usd": turn.cost_usd},
    }
    return _step(turn, "agent", turn.said("text")) | {name: part for name, part in optional.items() if part}


def _step(event: events.Timed, source: str, message: str) -> Step:
    return {
        "timestamp": datetime.fromtimestamp(event.at, UTC).isoformat(),
        "source": source,
        "message": message,
    }


def _tokens(usage: events.Usage) -> dict[str, int]:
    return {
        "prompt_tokens": usage.input + usage.cache_read + usage.cache_write,
        "completion_tokens": usage.output,
        "cached_tokens": usage.cache_read,
    }
