"""Any smolagents model in our agent, and our sandbox in any smolagents agent."""

import json
import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from smolagents import ChatMessage, CodeAgent, LogLevel, Model, tool
from smolagents.local_python_executor import InterpreterError

from runner.agent.code_blocks import CodeBlockModel, parse
from runner.agent.exchange import Request, code_of, python_call
from runner.agent.models import choose_model
from runner.agent.workbench import Submission
from runner.executor import SandboxExecutor
from runner.record.events import Turn
from runner.settings import Settings


class Writes(Model):
    def __init__(self, *replies):
        super().__init__(model_id="writer")
        self.replies, self.heard = list(replies), []

    def generate(self, messages, **_):
        self.heard.append(messages[-1].content[0]["text"])
        if isinstance(reply := self.replies.pop(0), Exception):
            raise reply
        return ChatMessage("assistant", reply)


def test_a_model_object_works_in_code_blocks_at_an_unknown_cost(rig):
    model = Writes(
        "Look.\n```python\nread('a.py')\n```", "```python\nreplace(", "It is fine.", KeyError("weights")
    )
    run = rig(choose_model(Settings(), replay=None, solution=None, given=model))
    assert run.work() == Submission("It is fine.", 3)
    assert "a = 1" in model.heard[1] and "cut off" in model.heard[2]
    assert {turn.cost_usd for turn in run.record.all(Turn)} == {None}
    assert "cannot be enforced" in run.notices
    assert run.work("No.").detail == "The model failed with KeyError: 'weights'."


def test_an_openai_compatible_server_is_retried_and_priced_and_heard_on_why_it_stopped(rig):
    call = {
        "id": "1",
        "type": "function",
        "function": {"name": "python", "arguments": '{"code": "submit(x)"}'},
    }
    replies = [
        None,
        {"message": {"content": "First I would like to"}, "finish_reason": "length"},
        {"message": {"content": [{"type": "text", "text": "```py\nx = 'Seen.'\n```"}]}},
        {"message": {"content": None, "tool_calls": [call]}},
        {"message": {"content": None}, "finish_reason": "content_filter"},
    ]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            reply = replies.pop(0)
            self.send_response(200 if reply else 429)
            self.send_header("content-type", "application/json")
            self.send_header("retry-after", "0")
            self.end_headers()
            usage = {"prompt_tokens": 1000, "completion_tokens": 10}
            self.wfile.write(json.dumps({"choices": [reply], "usage": usage}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}/v1"
        settings = Settings(model="openai:local:8b", endpoint=endpoint, price={"input": 1, "output": 0})
        run = rig(choose_model(settings, replay=None, solution=None))
        assert run.work() == Submission("Seen.", 3)
        assert run.work("Again.").stop == "refused"
        server.shutdown()
    assert [turn.cost_usd for turn in run.record.all(Turn)] == [0.001] * 4


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("Only words, and\n```diff\n+ a\n```", []),
        ("```python\na\n```\nthen\n```py\nb\n```", ["a", "b"]),
        ("````python\ns = '''\n```\n</code>'''\n````", ["s = '''\n```\n</code>'''"]),
        ("```python\na\n```\nand on\n```python\nb(", ["a"]),
        ("Thought: go.\n<code>\na\n</code>", ["a"]),
        ("<code>a</code>\n<code>os.remove(", ["a"]),
        ("1. So:\r\n   ``` python title\r\n   if a:\r\n       b\r\n   ```\r\n", ["if a:\n    b"]),
    ],
)
def test_code_blocks_are_found_exactly(text, codes):
    assert [code_of(block) for block in parse(text) if block["type"] == "tool_use"] == codes


@given(st.lists(st.sampled_from(["```", "````", "python", "\n", " ", "a", "<code>", "</code>"])).map("".join))
def test_any_reply_can_be_read_and_any_code_is_shown_as_it_would_be_read(text):
    writer = Writes(text)
    shown = [{"role": "assistant", "content": [python_call("1", text)]}]
    reply = CodeBlockModel(writer, None, Settings()).reply(Request("", shown, [{}]))
    assert (reply.stop_reason == "tool_use") == any(block["type"] == "tool_use" for block in reply.blocks)
    assert [code_of(block) for block in parse(writer.heard[0])] == [text.strip("\n")]


def test_a_stock_code_agent_runs_on_our_sandbox(python_root, tmp_path):
    @tool
    def double(number: int) -> int:
        """Double a number.

        Args:
            number: Any.
        """
        return number * 2

    model = Writes(
        f"<code>import os\nx = double(day.year)\nprint(os.path.exists('{tmp_path}'))\nx + 1</code>",
        "<code>print('before')\ndouble()</code>",
        "<code>try:\n    final_answer({'x': (x, None)})\nexcept Exception:\n    x = 0</code>",
    )
    with CodeAgent(
        [double], model, executor=SandboxExecutor(timeout=5), verbosity_level=LogLevel.OFF
    ) as agent:
        assert agent.run("Go", additional_args={"day": date(2000, 1, 1)}) == {"x": (4000, None)}
        assert "False" in model.heard[1] and "4001" in model.heard[1]
        assert "before" in model.heard[2] and "double failed with TypeError" in model.heard[2]
        with pytest.raises(InterpreterError, match="variables are gone"):
            agent.python_executor("os._exit(1)")
        assert agent.python_executor("double(2), object").output == "(4, <class 'object'>)"
