"""The agent: turn after turn of model call and action, until it submits or something stops it."""

from contextlib import ExitStack
from typing import Literal, Self

from runner.agent import prompt
from runner.agent.dialogue import Dialogue
from runner.agent.exchange import Block, code_of
from runner.agent.gates import Gates, tool_gate
from runner.agent.guidance import find_skills, guidance_text
from runner.agent.interpreter import Interpreter
from runner.agent.limits import Clock, Halt
from runner.agent.loop import SandboxedCodeAgent
from runner.agent.models import ModelSource
from runner.agent.output import plain
from runner.agent.restoring import solved
from runner.agent.scripted import ScriptedModel
from runner.agent.snapshots import Snapshots
from runner.agent.stalls import Stalls
from runner.agent.watchdog import Watchdog
from runner.agent.workbench import Submission, Workbench
from runner.errors import RunError
from runner.record.events import Action, Gated, Stopped, Told
from runner.record.log import Record
from runner.settings import Settings
from runner.task.contract import Contract
from runner.workspace.tree import Tree
from sandboxes.protocol import SandboxError

PAGE_SIZE = 20_000
"""The most characters of output that the model sees of one action."""
RERUN_SECONDS = 30
"""For an action that a kill interrupted, which may be why the run was killed."""


class Agent:
    def __init__(
        self, model: ModelSource, bench: Workbench, record: Record, contract: Contract, settings: Settings
    ) -> None:
        self._source, self._bench, self._record = model, bench, record
        self._contract, self._settings = contract, settings
        self._store, self._mask = bench.files.store, record.mask
        self._model = model.load(record.events)
        self._clock = Clock(contract.limits.seconds, bench.stop)
        self._snapshots = Snapshots(bench.files, record, contract.start)
        page_size = min(PAGE_SIZE, max(self._model.window // 2, 1000))
        self._interpreter = Interpreter(bench, record, self._snapshots, self._clock, page_size)
        self._dialogue = Dialogue(self._model, record, self._snapshots, self._clock, contract.limits)
        self._history = self._dialogue.history
        self._loop = SandboxedCodeAgent(self._model, self._interpreter, self._step)
        self._watchdog = Watchdog(self._clock, bench.files.folder, self._interpreter.kill)
        self._stalls = Stalls(self._snapshots, self._interpreter.has_background_work)
        self._resuming, self._has_submitted = self._history.conversation is not None, False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.callback(self._snapshots.close)
            functions = [self._interpreter.dependency_gate, *map(tool_gate, self._bench.tools)]
            if self._settings.mcp:
                from runner.agent.mcp_servers import connected

                functions += stack.enter_context(
                    connected(self._settings.mcp, self._contract.limits.action_seconds)
                )
            gates = Gates(functions, self._settings.gates, self._bench.ask_user, self._record, self._clock)
            patch, contract = self._source.solution, self._contract
            solution = None if patch is None else solved(self._store, contract.base, contract.start, patch)
            self._interpreter.install(gates, solution)
            self._dialogue.begin(self._loop.system_prompt, self._briefing(gates), self._diff)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def work(self, feedback: str | None = None) -> Submission | Stopped:
        """`feedback` is the verdict on the last submission or, before any, a reviewer's comment."""
        try:
            with self._watchdog.watching():
                try:
                    return self._work(feedback)
                except SandboxError:
                    self._watchdog.check()
                    raise
                finally:
                    self._snapshots.wait()
        except Halt as halt:
            return Stopped(stop=halt.stop, detail=halt.detail)
        except (RunError, SandboxError) as error:
            return Stopped(stop="error", detail=str(error))

    def snapshot(self) -> Tree:
        """The files now or, if they have grown too large, as they last were."""
        try:
            self._snapshots.take(self._history.turn)
            self._snapshots.wait()
        except Halt as halt:
            self._record.tell(halt.detail)
        return self._snapshots.after(self._history.turn)

    def _work(self, feedback: str | None) -> Submission | Stopped:
        resuming, self._resuming = self._resuming, False
        if resuming:
            self._interpreter.restore_packages()
            self._finish_torn_turn()
            if self._history.submitted is not None and not feedback:
                self._resuming = True
                return self._submission(self._history.submitted)
        if self._has_submitted and isinstance(self._model, ScriptedModel) and self._model.finished:
            return Stopped(stop="submitted")
        if resuming:
            self._dialogue.tell_of_resuming()
        if feedback or self._has_submitted:
            self._tell(feedback or "", "feedback" if self._has_submitted else "comment")
        self._stalls.clear()
        return self._loop.work()

    def _step(self) -> Submission | None:
        self._dialogue.next_turn()
        actions = self._run_calls(self._contract.limits.action_seconds)
        if self._history.blocked is not None:
            raise Halt("blocked", self._history.blocked)
        if self._history.submitted is not None:
            return self._submission(self._history.submitted)
        if any(action.code for action in actions) and self._stalls.check(actions):
            self._tell(prompt.REPEATING, "note")
        return None

    def _submission(self, summary: str) -> Submission:
        self._has_submitted = True
        return Submission(self._mask.text(plain(summary)), self._history.turn)

    def _run_calls(self, timeout: float) -> list[Action]:
        actions: list[Action] = []
        try:
            for call in list(self._history.unanswered.values()):
                if (code := code_of(call)) is None:
                    actions.append(self._not_run(call, "Call the tool `python` with one string, `code`."))
                else:
                    actions.append(self._interpreter.act(self._history.turn, call["id"], code, timeout))
                self._history.add(actions[-1])
                self._watchdog.check()
        finally:
            if actions:
                self._snapshots.take(self._history.turn, then=actions)
        return actions

    def _finish_torn_turn(self) -> None:
        """Calls that a stop left unanswered are run again, unless they may already have had an effect."""
        turn, calls = self._history.turn, list(self._history.unanswered.values())
        if not calls:
            return
        untouched = self._snapshots.peek().id == self._snapshots.after(turn - 1).id
        seconds = min(self._contract.limits.action_seconds, RERUN_SECONDS)
        if not untouched and self._source.scripted:  # A script cannot look at what is left to do.
            untouched = not self._interpreter.act(turn, "", f"undo({turn - 1})", RERUN_SECONDS).failed
        if untouched and (self._source.scripted or "network" not in self._settings.grants):
            self._run_calls(seconds)
            return
        made = [gated.name for gated in self._record.all(Gated) if gated.turn == turn and gated.allowed]
        why = "The run was stopped during this turn, so it may have run in part."
        for call in calls:
            self._dialogue.add(self._not_run(call, why + f" It had called {', '.join(made)}." * bool(made)))

    def _not_run(self, call: Block, why: str) -> Action:
        turn = self._history.turn
        return Action(turn=turn, call_id=call["id"], code="", output=f"[{why}]", failed=True, seconds=0)

    def _tell(self, text: str, kind: Literal["feedback", "comment", "note"]) -> None:
        self._dialogue.add(Told(text=self._mask.text(plain(text)).strip() or "Go on.", kind=kind))

    def _briefing(self, gates: Gates) -> str:
        contract, start = self._contract, self._store.tree(self._contract.start)
        given = (
            self._store.tree(overlay.tree) for overlay in contract.overlays if overlay.author != "hidden"
        )
        frozen = sorted(path for tree in given for path in tree.files)
        skills = find_skills(start)
        for skill in skills:
            for fault in skill.faults:
                self._record.tell(f"The skill {skill.path}: {fault}.")
        briefing = prompt.paragraphs(
            guidance_text(start, skills, min(32_000, self._model.window // 2)),
            prompt.section(
                "More functions. They act outside the sandbox, with no undo", map(str, gates.offered)
            ),
            prompt.contract_text(contract, frozen, "network" in self._settings.grants, self._bench.secrets),
        )
        return self._mask.text(plain(briefing))

    def _diff(self) -> str:
        diff = self._store.diff(self._contract.start, self._snapshots.after(self._history.turn).id, "--stat")
        return self._mask.text(plain(diff.decode(errors="replace")))
