"""smolagents' CodeAgent, with a step of our own and no way to run code on the host."""

from collections.abc import Callable, Generator
from sys import maxsize
from typing import Any, Generic, NoReturn, TypeVar

from smolagents import CodeAgent, LogLevel
from smolagents.agents import EMPTY_PROMPT_TEMPLATES, ActionOutput
from smolagents.memory import ActionStep

from runner.agent.exchange import AgentModel
from runner.agent.interpreter import Interpreter
from runner.agent.prompt import system_prompt

T = TypeVar("T")


class SandboxedCodeAgent(CodeAgent, Generic[T]):
    """The stock step finds code with a regular expression, rewrites it, and drops the model's thinking.
    `step` takes its place: it plays one turn, and returns something once the work is over."""

    def __init__(self, model: AgentModel, interpreter: Interpreter, step: Callable[[], T | None]) -> None:
        self._step, self._calls_tools = step, model.calls_tools
        self._outcome: T | None = None
        super().__init__(
            tools=[],
            model=model,
            executor=interpreter if isinstance(interpreter, Interpreter) else self.create_python_executor(),
            prompt_templates=EMPTY_PROMPT_TEMPLATES,
            max_steps=maxsize,  # At its own limit it would make one more call, with another prompt.
            verbosity_level=LogLevel.OFF,
        )

    def work(self) -> T:
        self.run("")
        assert self._outcome is not None
        return self._outcome

    def create_python_executor(self) -> NoReturn:
        raise TypeError("The agent needs a sandbox: the model's code never runs on the host.")

    def initialize_system_prompt(self) -> str:
        return system_prompt(self._calls_tools)

    def _step_stream(self, memory_step: ActionStep) -> Generator[Any, None, None]:
        self._outcome = self._step()
        # smolagents imports torch to look at any answer that is not text.
        yield ActionOutput(output="", is_final_answer=self._outcome is not None)
