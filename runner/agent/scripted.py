"""Models that play a script: `replay`, `oracle` and `noop`."""

import sys
from collections.abc import Sequence

from runner.agent.exchange import AgentModel, Reply, python_call
from runner.record.events import Event, Started, Turn, Usage


class ScriptedModel(AgentModel):
    """Each run has its own, because it keeps its place."""

    window = sys.maxsize

    def __init__(self, name: str, script: Sequence[str], events: Sequence[Event]) -> None:
        super().__init__(model_id=name)
        self._script, self._played, playing = script, 0, True
        for event in events:
            if isinstance(event, Started):
                playing = event.model == name
            elif isinstance(event, Turn) and playing and event.stop_reason == "tool_use":
                self._played += 1

    @property
    def finished(self) -> bool:
        return self._played >= len(self._script)

    def reply(self, request: object) -> Reply:
        if self.finished:
            text = f"The scripted model {self.model_id} has nothing more to do."
            return Reply(({"type": "text", "text": text},), "end_turn", Usage(), 0)
        self._played += 1
        call = python_call(f"{self.model_id}_{self._played}", self._script[self._played - 1])
        return Reply((call,), "tool_use", Usage(), 0)
