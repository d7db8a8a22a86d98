"""The agent's Python: our sandbox as its executor, and the host's side of the functions in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from smolagents.local_python_executor import CodeOutput, PythonExecutor

from runner.agent.gates import Gate, Gates
from runner.agent.limits import Clock, Halt
from runner.agent.output import OUTPUTS, cut, plain, remarks
from runner.agent.restoring import Restoring
from runner.agent.shipping import FUNCTIONS, loader, module
from runner.agent.snapshots import Snapshots
from runner.agent.workbench import Workbench
from runner.errors import InputError, RunError
from runner.record.events import Action, Advice, Gated
from runner.record.log import Record
from runner.workspace.tree import Tree
from sandboxes.protocol import HostFunction, Refusal, Sandbox, SandboxError

_KEEP_BYTES = 1_000_000
_MAX_CLAIM = 10_000


@dataclass
class _Effects:
    """What the action under way has asked of the host."""

    submitted: str | None = None
    blocked: str | None = None
    found_nothing: bool = False
    packages: list[str] = field(default_factory=list)


class Interpreter(PythonExecutor):
    def __init__(
        self, bench: Workbench, record: Record, snapshots: Snapshots, clock: Clock, page_size: int
    ) -> None:
        self.sandbox, self._bench, self._record = bench.sandbox, bench, record
        self._snapshots, self._clock, self._page_size = snapshots, clock, page_size
        self._mask, self._restoring = record.mask, Restoring(bench.files.store)
        self._turn, self._effects, self._long_outputs = 0, _Effects(), 0
        self._installing = self.sandbox
        allowed = (call for call in record.all(Gated) if call.allowed and call.name == "add_dependency")
        self._earlier_packages = [str(call.arguments.get("package", "")) for call in allowed]
        self.dependency_gate = Gate(
            "add_dependency",
            "Install a package once this call ends, if the task needs it. Declare it in the manifest too, "
            "and keep it there when the verdict asks for a person to review that.",
            {"package": "string"},
            lambda arguments: self._want_package(**arguments),
        )

    def install(self, gates: Gates, solution: Tree | None) -> None:
        """Put the functions in the sandbox."""
        self._host: dict[str, HostFunction] = {
            "checks": self._checks,
            "undo": self._undo,
            "content": self._restoring.content,
            "submit": lambda summary: setattr(self._effects, "submitted", self._claim(summary)),
            "blocked": lambda reason: setattr(self._effects, "blocked", self._claim(reason)),
            "found_nothing": lambda: setattr(self._effects, "found_nothing", True),
            "gate": lambda function, arguments: gates.call(self._turn, function, arguments),
        }
        if solution:
            self._host["solution"] = lambda: self._restoring.plan(self._snapshots.peek(), solution)
        stubs = {name: list(gate.parameters) for name, gate in gates.all.items()}
        arguments = f"{module('files')}, {self._page_size}, {stubs!r}, {solution is not None}"
        self._definitions = f"{loader(*FUNCTIONS)}\n{module('functions')}.install({arguments})"
        self.sandbox.define(self._definitions, self._host)

    def restore_packages(self) -> None:
        """Those that were allowed before a stop."""
        packages, self._earlier_packages = self._earlier_packages, []
        for package in dict.fromkeys(packages):
            self._record.tell(self._add_package(package))

    def kill(self) -> None:
        """End whatever runs, from any thread."""
        self._installing.kill()
        self.sandbox.kill()

    def act(self, turn: int, call_id: str, code: str, timeout: float) -> Action:
        self._turn, self._effects = turn, _Effects()
        self._snapshots.wait()
        output = self.sandbox.python(code, timeout=timeout, keep=_KEEP_BYTES)
        printed = self._shown(output.text)
        notes = [*remarks(output, timeout), *map(self._add_package, self._effects.packages)]
        return Action(
            turn=turn,
            call_id=call_id,
            code=code,
            output="\n".join([printed or "[no output]", *(f"[{note}]" for note in notes)]),
            failed=not output.ok,
            empty=not printed or self._effects.found_nothing,
            submitted=self._effects.submitted,
            blocked=self._effects.blocked,
            seconds=output.seconds,
        )

    def has_background_work(self) -> bool:
        probe = f"{module('functions')}.report_background_work()"
        return "busy" in self.sandbox.python(probe, timeout=10).text

    def __call__(self, code_action: str) -> CodeOutput:
        action = self.act(self._turn, "", code_action, self._clock.left)
        return CodeOutput(action.submitted, action.output, action.submitted is not None)

    def send_tools(self, tools: Mapping[str, Any]) -> None:
        """Nothing to send: tools stay on the host, behind their gates."""

    def send_variables(self, variables: Mapping[str, Any]) -> None:
        """Nothing to send: the agent starts with none."""

    def _shown(self, text: str) -> str:
        text = self._mask.text(plain(text)).rstrip()
        if len(text) <= self._page_size:
            return text
        self._long_outputs += 1
        path = f"{OUTPUTS}/{self._long_outputs % 50}.txt"
        try:
            self.sandbox.write({path: text.encode()})
        except SandboxError:  # The agent may have filled /tmp. A dead sandbox shows at the next action.
            return cut(text, self._page_size)
        return cut(text, self._page_size, f"read({path!r}, start=...) shows them")

    def _claim(self, text: object) -> str:
        return self._mask.text(plain(str(text)))[:_MAX_CLAIM]

    def _checks(self) -> str:
        tree = self._snapshots.peek()
        text, red = self._clock.wait_for(lambda: self._bench.advise(tree))
        self._record.add(Advice(turn=self._turn, red=red))
        return text

    def _undo(self, turn: object) -> object:
        if not isinstance(turn, int) or not 0 <= turn < self._turn:
            raise Refusal(f"`turn` must be a number from 0 (the start) to {self._turn - 1}.")
        return self._restoring.plan(self._snapshots.peek(), self._snapshots.after(turn))

    def _want_package(self, package: str) -> str:
        self._effects.packages.append(str(package))
        return f"{package} will be installed when this call ends."

    def _watch(self, sandbox: Sandbox) -> None:
        self._installing = sandbox
        self._clock.check()  # The watchdog strikes only once, and may have done so.

    def _add_package(self, package: str) -> str:
        self._snapshots.peek()  # Or the new sandbox's preparation would take these edits for its own.
        try:
            self.sandbox = self._bench.add_dependency(package, self._watch)
        except Halt:
            raise
        except (InputError, RunError) as error:
            return self._shown(f"{package} could not be installed: {error}")
        self.sandbox.define(self._definitions, self._host)
        return f"{package} is installed, in a new sandbox: variables and files outside /workspace are gone."
