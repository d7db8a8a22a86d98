"""The conversation, as a reading of the record. A run and its resumption build it the same way."""

from runner.agent.exchange import Block, Message, Request, text_of
from runner.record.events import Action, Conversation, Event, Told, Turn

CHARACTERS_PER_TOKEN = 4


class History:
    """Messages are only ever added: the model's thinking is bound to everything before it."""

    def __init__(self) -> None:
        self.turn = 0
        """The number of the last turn."""
        self.conversation: Conversation | None = None
        self.messages: list[Message] = []
        self.tokens = 0
        self.unanswered: dict[str, Block] = {}
        """The last turn's calls that have no result yet, by id."""
        self.submitted: str | None = None
        """The last turn's summary, until the model is told something."""
        self.blocked: str | None = None

        self.replies = 0
        """In this conversation."""
        self.asked_for_notes = False
        self.notes_are_fresh = False
        self.notes = ""
        self.comments: list[str] = []
        self.feedback = ""
        self.actions: list[Action] = []
        self._sent = False

    def add(self, event: Event) -> None:
        match event:
            case Conversation():
                self.conversation, self.messages, self.unanswered = event, [], {}
                self.tokens, self.replies = tokens(event.system), 0
                self.asked_for_notes = self.notes_are_fresh = False
                self._say({"type": "text", "text": event.opening}, event.opening)
            case Turn():
                self.turn = max(self.turn, event.number)
                if self.conversation:
                    self._add_turn(event)
            case Action():
                self.unanswered.pop(event.call_id, None)
                self.submitted = self.submitted if event.submitted is None else event.submitted
                self.blocked = self.blocked if event.blocked is None else event.blocked
                self.actions.append(event)
                text = f"{event.output}\n[turn {event.turn}]"
                result: Block = {"type": "tool_result", "tool_use_id": event.call_id, "content": text}
                self._say(result | ({"is_error": True} if event.failed else {}), text)
            case Told():
                self.submitted = self.blocked = None
                self.asked_for_notes |= event.kind == "handover"
                if event.kind == "comment":
                    self.comments.append(event.text)
                elif event.kind == "feedback":
                    self.feedback = event.text
                self._say({"type": "text", "text": event.text}, event.text)

    def request(self) -> Request:
        assert self.conversation
        return Request(self.conversation.system, self.messages, self.conversation.tools)

    def _add_turn(self, turn: Turn) -> None:
        self._sent = True
        if not turn.blocks and turn.stop_reason != "end_turn":
            return
        self.replies += 1
        self.unanswered = {block["id"]: block for block in turn.blocks if block["type"] == "tool_use"}
        if self.asked_for_notes:
            self.notes, self.notes_are_fresh = text_of(turn.blocks) or self.notes, True
        elif not self.unanswered:
            self.submitted = text_of(turn.blocks)
        if turn.blocks:
            self.messages.append({"role": "assistant", "content": turn.blocks})
        self.tokens = turn.usage.total or self.tokens + tokens(str(turn.blocks))

    def _say(self, block: Block, text: str) -> None:
        if self._sent or not self.messages:
            self.messages.append({"role": "user", "content": []})
        self.messages[-1]["content"].append(block)
        self.tokens += tokens(text)
        self._sent = False


def tokens(text: str) -> int:
    """An estimate, for text that no service has counted yet."""
    return len(text.encode(errors="replace")) // CHARACTERS_PER_TOKEN
