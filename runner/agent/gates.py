"""Functions that run on the host and have no undo. The user's rule decides each call, and the record has it
before it runs. The sandbox holds only stubs, so whatever it sends still passes through `Gates.call`."""

import builtins
import json
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from smolagents import Tool
from smolagents.tools import validate_tool_arguments

from runner.agent.limits import Clock, Halt
from runner.errors import InputError
from runner.record.events import Event, Gated, Returned
from runner.record.log import Record
from sandboxes.protocol import Refusal

MAX_ARGUMENTS, MAX_RESULT, MAX_CALLS = 100_000, 500_000, 200
_BUILT_IN = {"run", "read", "search", "replace", "checks", "undo", "submit", "blocked"}
_LOST = "[This call was begun before the run was stopped. It is not repeated, and its result is unknown.]"


@dataclass(frozen=True)
class Gate:
    name: str
    description: str
    parameters: Mapping[str, str]
    """Each with its type, for the model."""
    function: Callable[[dict[str, Any]], Any]
    group: str = ""
    """The MCP server that it belongs to."""

    def __str__(self) -> str:
        parameters = ", ".join(f"{name}: {kind}" for name, kind in self.parameters.items())
        return f"{self.name}({parameters}): {' '.join(self.description.split())[:1000]}"

    def fits(self, rule: str) -> bool:
        return rule == self.group or fnmatchcase(self.name, rule.replace(".", "_").replace("-", "_"))


def tool_gate(tool: Tool) -> Gate:
    def call(arguments: dict[str, Any]) -> Any:
        validate_tool_arguments(tool, arguments)
        return tool(**arguments)

    parameters = {name: describe(about, bool(about.get("nullable"))) for name, about in tool.inputs.items()}
    return Gate(tool.name, tool.description, parameters, call)


def describe(schema: Mapping[str, Any], optional: bool) -> str:
    """A parameter's JSON schema, in few words."""
    rest = {key: value for key, value in schema.items() if key not in ("title", "description", "nullable")}
    kind = str(rest["type"]) if rest.keys() == {"type"} else json.dumps(rest, default=str)
    about = schema.get("description")
    return kind + " = optional" * optional + (f" ({about})" if about else "")


def rule_for(gate: Gate, rules: Mapping[str, str]) -> str:
    """The function's own rule, or else the longest pattern that fits."""
    fitting = [rule for rule in rules if gate.fits(rule)]
    best = max(fitting, key=lambda rule: (rule != gate.group and "*" not in rule, len(rule)), default=None)
    return "ask" if best is None else rules[best]


class Gates:
    def __init__(
        self,
        gates: Iterable[Gate],
        rules: Mapping[str, str],
        ask_user: Callable[[str], bool] | None,
        record: Record,
        clock: Clock,
    ) -> None:
        self.all: dict[str, Gate] = {}
        for gate in gates:
            if gate.name in self.all or gate.name in _BUILT_IN or hasattr(builtins, gate.name):
                raise InputError(f"The agent already has a function named {gate.name}. Rename the tool.")
            self.all[gate.name] = gate
        self._rules, self._ask_user, self._record, self._clock = rules, ask_user, record, clock
        self._earlier, self._calls = _results(record.events), Counter[int]()
        for rule in rules:
            if not any(gate.fits(rule) for gate in self.all.values()):
                record.tell(f"The gate rule {rule!r} fits none of: {', '.join(self.all)}.")

    @property
    def offered(self) -> list[Gate]:
        """Those that the model is told of, because a call might be allowed."""
        possible = ("allow", "ask") if self._ask_user else ("allow",)
        return [gate for gate in self.all.values() if rule_for(gate, self._rules) in possible]

    def call(self, turn: int, name: object, arguments: object) -> Any:
        if not isinstance(name, str) or name not in self.all or not isinstance(arguments, dict):
            raise Refusal("There is no such function.")
        if len(json.dumps(arguments)) > MAX_ARGUMENTS:
            raise Refusal(f"The arguments are over the limit of {MAX_ARGUMENTS:,} characters.")
        self._calls[turn] += 1
        if self._calls[turn] > MAX_CALLS:
            raise Refusal(f"One turn may make at most {MAX_CALLS} such calls.")
        if earlier := self._earlier.get((turn, name)):
            returned = earlier.popleft()
        else:
            returned = self._decide_and_run(turn, self.all[name], arguments)
        if returned.failed:
            raise Refusal(json.loads(returned.result))
        return json.loads(returned.result)

    def _decide_and_run(self, turn: int, gate: Gate, arguments: dict[str, Any]) -> Returned:
        rule = rule_for(gate, self._rules)
        if rule == "ask" and self._ask_user:
            masked = json.loads(self._record.mask.json(_storable(arguments)))
            allowed = self._ask_user(f"Allow {gate.name} with {json.dumps(masked)}?")
        else:
            allowed = rule == "allow"
        self._record.add(Gated(turn=turn, name=gate.name, arguments=arguments, allowed=allowed))
        if not allowed:
            raise Refusal(f"{gate.name} is denied: the user has not allowed it.")
        try:
            result, failed = _storable(self._clock.wait_for(lambda: gate.function(arguments))), False
        except Halt:
            raise
        except Exception as error:  # A tool is anyone's code, and its failure is the model's to deal with.
            result, failed = _storable(f"{gate.name} failed: {error}"), True
        if len(result) > MAX_RESULT:
            result = _storable(f"{result[: MAX_RESULT // 2]}[... the rest of the result was cut ...]")
        self._record.add(returned := Returned(result=result, failed=failed))
        return Returned.model_validate_json(self._record.mask.json(returned.model_dump_json()))


def _storable(value: object) -> str:
    return json.dumps(value, default=str, ensure_ascii=False).encode(errors="replace").decode()


def _results(events: Iterable[Event]) -> dict[tuple[int, str], deque[Returned]]:
    """What the allowed calls in the record gave, in order, by turn and function."""
    results: dict[tuple[int, str], deque[Returned]] = {}
    latest: deque[Returned] = deque()
    for event in events:
        if isinstance(event, Gated) and event.allowed:
            latest = results.setdefault((event.turn, event.name), deque())
            latest.append(Returned(result=json.dumps(_LOST), failed=False))
        elif isinstance(event, Returned):
            latest[-1] = event
    return results
