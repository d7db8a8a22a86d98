"""Talking to the model: each call, its cost, and a fresh start when the context is full."""

import time
from collections.abc import Callable

from runner.agent import prompt
from runner.agent.exchange import PYTHON_TOOL, AgentModel, Overflow, Reply, StaleHistory
from runner.agent.history import CHARACTERS_PER_TOKEN, History, tokens
from runner.agent.limits import Budget, Clock, Halt
from runner.agent.retries import call_model
from runner.agent.snapshots import Snapshots
from runner.record.events import Consulted, Conversation, Event, Started, Told, Turn, Usage
from runner.record.log import Record
from runner.task.contract import Limits

_USABLE = ("tool_use", "end_turn", "stop_sequence", "pause_turn")
_FULL = 0.75
"""The share of the room after the opening at which a conversation is handed over."""
_MOST_HANDOVER, _LEAST_HANDOVER = 60_000, 400


class Dialogue:
    def __init__(
        self, model: AgentModel, record: Record, snapshots: Snapshots, clock: Clock, limits: Limits
    ) -> None:
        self._model, self._record, self._snapshots, self._clock = model, record, snapshots, clock
        self.history, self._budget = History(), Budget(limits)
        for event in record.events:
            self.history.add(event)
            if isinstance(event, Started):
                self._budget = Budget(limits)
            elif isinstance(event, Turn | Consulted):
                self._budget.spend(event)
        self._window, self._handover = model.window, 0
        self._unpriced_told = False
        if not model.priced:
            self._tell_unpriced(f"The price of {model.model_id} is unknown (RUNNER_PRICE sets one)")

    def begin(self, system: str, briefing: str, diff: Callable[[], str]) -> None:
        """Go on with the record's conversation, if this model had one."""
        self._system, self._briefing, self._diff = system, briefing, diff
        if self.history.conversation is None:
            self._start_afresh()

    def tell_of_resuming(self) -> None:
        assert self.history.conversation
        text = prompt.resumed_text(self.history.conversation.opening, self._briefing)
        self.add(Told(text=text, kind="note"))

    def add(self, event: Event) -> None:
        self._snapshots.wait()
        self._record.add(event)
        self.history.add(event)

    def next_turn(self) -> None:
        """Call the model once. Its reply, if it can be used, is then the end of the history."""
        self._budget.check()
        self._make_room()
        self._started = time.monotonic()
        try:
            reply = call_model(
                self._model,
                self.history.request(),
                self._clock,
                before=self._budget.check,
                wasted=self._keep,
                tell=self._record.tell,
            )
        except Overflow as overflow:
            self._window = min(self._window, overflow.window or self._window)
            return self._after_overflow(str(overflow))
        except StaleHistory:
            if not self.history.replies:
                raise
            return self._start_afresh()
        self._keep(reply)
        match reply.stop_reason:
            case "refusal":
                raise Halt("refused", reply.detail or "The model refused to go on.")
            case "model_context_window_exceeded":
                self._after_overflow("The reply did not fit.")
            case "pause_turn" if not self.history.unanswered:
                self.add(Told(text="Go on.", kind="note"))
            case reason if reason not in _USABLE:
                self.add(Told(text=prompt.CUT_OFF, kind="note"))
        return None

    def _keep(self, reply: Reply) -> None:
        usable = reply.stop_reason in _USABLE
        turn = Turn(
            number=self.history.turn + 1,
            blocks=reply.blocks if usable else (),
            discarded=() if usable else reply.blocks,
            stop_reason=reply.stop_reason,
            usage=reply.usage or Usage(),
            cost_usd=reply.cost_usd,
            seconds=time.monotonic() - self._started,
        )
        self._budget.spend(turn)
        self._started = time.monotonic()
        try:
            self._snapshots.wait()
        finally:  # It was paid for, even if the snapshot ends the run.
            self.add(turn)
        if reply.cost_usd is None:
            self._tell_unpriced(f"{self._model.model_id} does not say how many tokens it used")

    def _tell_unpriced(self, cause: str) -> None:
        if not self._unpriced_told:
            self._record.tell(f"{cause}, so the cost limit cannot be enforced. Turns and time still are.")
        self._unpriced_told = True

    def _make_room(self) -> None:
        history = self.history
        assert history.conversation
        opening = tokens(history.conversation.system) + tokens(history.conversation.opening)
        if history.notes_are_fresh or history.conversation.model != self._model.model_id:
            self._start_afresh()
        elif not history.replies:
            if opening > self._window * 0.9:
                self._after_overflow(f"It takes about {opening:,} tokens, of {self._window:,}.")
                self._make_room()
        elif history.tokens > self._window * 0.95:
            self._start_afresh()
        elif history.tokens > opening + (self._window - opening) * _FULL and not history.asked_for_notes:
            self.add(Told(text=prompt.HANDOVER, kind="handover"))

    def _after_overflow(self, cause: str) -> None:
        if self.history.replies:
            self._start_afresh()
        elif self._handover > _LEAST_HANDOVER:
            self._start_afresh(self._handover // 2)
        else:
            raise Halt(
                "error",
                f"The task alone does not fit the context window of {self._model.model_id}. {cause} "
                "Shorten the task, or use a model with a larger window.",
            )

    def _start_afresh(self, most: int = _MOST_HANDOVER) -> None:
        opening = prompt.paragraphs(self._briefing, prompt.comments_text(self.history))
        if self.history.conversation:
            free = (self._window - tokens(self._system) - tokens(opening)) * CHARACTERS_PER_TOKEN
            room = max(min(free // 4, most), _LEAST_HANDOVER)
            handover = prompt.handover_text(self.history, self._diff(), room)
            opening, self._handover = prompt.paragraphs(opening, handover), min(room, len(handover))
        model = str(self._model.model_id)
        self.add(Conversation(system=self._system, opening=opening, tools=(PYTHON_TOOL,), model=model))
