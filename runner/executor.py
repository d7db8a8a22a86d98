"""Our sandbox as the executor of any smolagents `CodeAgent`, in place of its Docker one."""

import ast
import base64
import pickle
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from smolagents.local_python_executor import CodeOutput, InterpreterError, PythonExecutor

from runner.agent.output import plain, remarks
from runner.agent.shipping import loader, module
from runner.home import home
from runner.workspace import folders
from sandboxes.engines import choose_engine
from sandboxes.protocol import WORKSPACE, EngineName, Mount, Refusal, Resources, Spec, System

BASE = "python:3.12-slim-bookworm"
_KEEP_BYTES = 50_000


class SandboxExecutor(PythonExecutor):
    """`CodeAgent(tools, model, executor=SandboxExecutor())`. Code runs in the sandbox and tools on the host.
    What leaves the sandbox is read as a Python literal, or else kept as its `repr`; it is never unpickled."""

    def __init__(
        self,
        *,
        image: str | None = None,
        engine: EngineName | None = None,
        network: bool = False,
        timeout: float = 300,
        resources: Resources | None = None,
    ) -> None:
        self._timeout = timeout
        self._tools: dict[str, Any] = {}
        self._outcome = CodeOutput(None, "", False)
        chosen = choose_engine(engine, home("sandboxes"))
        root = chosen.system(System(image=image) if image else System(base=BASE), lambda _: None)
        with ExitStack() as stack:
            folder = Path(tempfile.mkdtemp(dir=home("executors")))
            stack.callback(folders.remove, folder)
            folders.give(folder, chosen.owner)
            mount = Mount(folder, WORKSPACE, writable=True)
            spec = Spec(root, (mount,), network=network, resources=resources or Resources())
            self.sandbox = stack.enter_context(chosen.start(spec))
            self.sandbox.define(loader("stock"), {"tool": self._call_tool, "value": self._keep_value})
            self.send_tools({"final_answer": lambda answer: answer})
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup()

    def cleanup(self) -> None:
        self._stack.close()

    def send_tools(self, tools: Mapping[str, Any]) -> None:
        if new := sorted(tools.keys() - self._tools.keys()):
            self.sandbox.define(f"{module('stock')}.add_tools({new!r})", {})
        self._tools.update(tools)

    def send_variables(self, variables: Mapping[str, Any]) -> None:
        if variables:
            self._run(f"add_variables({_pickled(dict(variables))!r})")

    def __call__(self, code_action: str) -> CodeOutput:
        self._outcome = CodeOutput(None, "", False)
        logs = self._run(f"execute({code_action!r})")
        return CodeOutput(self._outcome.output, logs, self._outcome.is_final_answer)

    def _run(self, call: str) -> str:
        output = self.sandbox.python(f"{module('stock')}.{call}", timeout=self._timeout, keep=_KEEP_BYTES)
        if not output.ok:
            raise InterpreterError("\n".join([plain(output.text), *remarks(output, self._timeout)]))
        return plain(output.text)

    def _keep_value(self, literal: str) -> None:
        self._outcome = CodeOutput(_value(literal), "", False)

    def _call_tool(self, tool: str, values: list[str], arguments: dict[str, str]) -> str:
        try:
            result = self._tools[tool](*map(_value, values), **{k: _value(v) for k, v in arguments.items()})
            if tool == "final_answer":
                self._outcome, result = CodeOutput(result, "", True), None
            return _pickled(result)
        except Exception as error:  # A tool's failure is the model's to deal with.
            raise Refusal(f"{tool} failed with {type(error).__name__}: {error}") from None


def _pickled(value: object) -> str:
    return base64.b64encode(pickle.dumps(value, protocol=4)).decode()


def _value(literal: str) -> Any:
    try:
        return ast.literal_eval(literal)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return literal
