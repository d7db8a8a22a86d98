"""Asking a model one question, apart from the agent's conversation."""

import re
from collections.abc import Callable
from typing import Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from runner.agent.models import ModelSource
from runner.errors import InputError, RunError
from runner.job import Job
from runner.record.events import Consulted
from runner.record.log import Record
from runner.text import read_text

TRIES = 3
T = TypeVar("T")


class Unusable(Exception):
    """Why an answer was refused, in words for the model."""


class Consultant:
    def __init__(self, model: ModelSource, script: list[str]) -> None:
        self.can_answer = bool(script) or not model.scripted
        self._calls: list[Consulted] = []
        self._model, self._script = model, script

    @classmethod
    def of(cls, job: Job, model: ModelSource) -> "Consultant":
        """`replay` answers from the answers.json beside the task. The other scripted models cannot."""
        path = job.task.folder and job.task.folder / "answers.json"
        if model.name != "replay" or not path or not path.exists():
            return cls(model, [])
        try:
            return cls(model, TypeAdapter(list[str]).validate_json(read_text(path)))
        except ValidationError:
            raise InputError(f"{path} must be a JSON list of strings.") from None

    def ask(
        self, purpose: Literal["derived tests", "rubric"], system: str, prompt: str, read: Callable[[str], T]
    ) -> T:
        """The first answer that `read` accepts. It gets the answer's code block, or all of it."""
        complaint = ""
        for _ in range(TRIES):
            answer = self._answer(purpose, system, prompt + complaint)
            if answer is None:
                break
            block = re.search(r"^(`{3,})[^`\n]*\n(.*?)^\1\s*$", answer, re.DOTALL | re.MULTILINE)
            try:
                return read(block[2] if block else answer)
            except Unusable as why:
                complaint = f"\n\nAn earlier answer was refused: {why}"
        raise RunError(f"The model gave no usable {purpose}. {complaint.strip()}")

    def bill(self, record: Record) -> None:
        """Record what the calls so far cost. Some are made before the run starts."""
        while self._calls:
            record.add(self._calls.pop(0))

    def _answer(self, purpose: Literal["derived tests", "rubric"], system: str, prompt: str) -> str | None:
        if self._model.scripted:
            # Tests are derived first and may be reused; the rubric is graded last.
            return self._script.pop(0 if purpose == "derived tests" else -1) if self._script else None
        answer = self._model.ask(system, prompt)
        self._calls.append(Consulted(purpose=purpose, cost_usd=answer.cost_usd))
        return answer.text
