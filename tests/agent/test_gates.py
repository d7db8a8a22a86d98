import sys
from pathlib import Path

import pytest
from smolagents import tool

from runner.agent.gates import Gate, rule_for
from runner.errors import InputError, RunError
from runner.record.events import Action, Conversation, Gated, Returned, Told

# Straight to the pipe that the worker answers on, without the stub or `call_host`.
FORGED = """
import json, os, struct
requests, replies = sorted(n for n in map(int, os.listdir('/proc/self/fd')) if n >= 100)
call = json.dumps(['gate', {'function': 'tickets_close_all', 'arguments': {}}]).encode()
os.write(replies, struct.pack('>cI', b'c', len(call)) + call)
print(os.read(requests, 1000))
"""


@pytest.fixture
def sent():
    return []


@pytest.fixture
def send(sent):
    @tool
    def send(text: str) -> dict:
        """Send a message.

        Args:
            text: What to say.
        """
        sent.append(text)
        return {"number": len(sent)}

    return send


def test_a_real_mcp_server_is_called_when_allowed_and_never_otherwise(rig, tmp_path):
    effects = tmp_path / "effects"
    server = {
        "command": sys.executable,
        "args": [str(Path(__file__).with_name("mcp_server.py")), str(effects)],
    }
    script = [
        "print(tickets_comment('hello', urgent=True))",
        "tickets_comment()",
        "tickets_close_all()",
        "call_host('tickets_close_all')",
        "call_host('gate', function='tickets_close_all', arguments={}, allowed=True)",
        FORGED,
    ]
    run = rig(script, mcp={"tickets": server}, gates={"tickets": "deny", "tickets.comment": "allow"})
    run.work()
    assert effects.read_text() == "hello\n"
    assert run.outputs[0] == "posted hello"
    assert "tickets_comment failed" in run.outputs[1]
    assert "is denied" in run.outputs[2] and "is denied" in run.outputs[5]
    assert [(gated.name, gated.arguments, gated.allowed) for gated in run.record.all(Gated)] == [
        ("tickets_comment", {"text": "hello", "urgent": True}, True),
        ("tickets_comment", {}, True),
        *[("tickets_close_all", {}, False)] * 2,
    ]
    opening = run.record.last(Conversation).opening
    assert "tickets_comment(text: string" in opening and "close_all" not in opening


def test_a_server_that_does_not_start_is_named_with_what_it_said(rig):
    with pytest.raises(RunError, match=r"(?s)tickets did not start.*No token"):
        rig([], mcp={"tickets": {"command": "sh", "args": ["-c", "echo No token >&2"]}})


def test_the_default_is_to_ask_and_to_deny_when_nobody_is_there(rig, send, sent):
    script, questions = ["print(send('yes\\x1b'))", "send('no')", "send(5)"], []
    rig(script, bench={"tools": [send]}).work()
    assert sent == []
    run = rig(script, bench={"tools": [send], "ask_user": lambda q: questions.append(q) or "no" not in q})
    run.work()
    assert sent == ["yes\x1b"]
    assert questions[0] == 'Allow send with {"text": "yes\\u001b"}?'
    assert run.outputs[0] == "{'number': 1}"
    assert [action.failed for action in run.record.all(Action)] == [False, True, True]


@pytest.mark.parametrize(("last", "heard"), [(Gated, "not repeated"), (Returned, "{'number': 1}")])
def test_a_gated_call_is_not_repeated_after_a_kill(rig, send, sent, last, heard):
    options = {"bench": {"tools": [send]}, "gates": {"*": "allow"}}
    script = ["import time; print(send(str(time.time())))"]
    run = rig(script, **options)
    run.work()
    kept = run.record.events.index(run.record.last(last)) + 2
    log = run.record.folder / "events.jsonl"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:kept]))
    run = rig(script, after=run, **options)
    run.work()
    assert len(sent) == 1
    assert heard in run.outputs[0]


def test_a_gate_opened_on_continue_is_news_to_the_model(rig):
    run = rig(["blocked('I need a package.')"])
    run.work()
    run = rig(["", ""], after=run, gates={"add_dependency": "allow"})
    run.work()
    assert "add_dependency(package: string)" in run.record.last(Told).text


def test_a_dependency_comes_in_a_new_sandbox_and_again_after_a_stop(rig):
    look = "import os; print(os.environ.get('ADDED')); submit()"
    script = ["add_dependency('left-pad'); print('goes on')", look, look]
    run = rig(script, gates={"add_dependency": "allow"})
    run.work()
    assert "goes on" in run.outputs[0] and "left-pad is installed" in run.outputs[0]
    run = rig(script, after=run)
    run.work("Once more.")
    assert [output.split()[0] for output in run.outputs[1:]] == ["left-pad", "left-pad"]


def test_a_dependency_that_cannot_be_installed_is_the_models_to_deal_with(rig):
    def refuse(*_):
        raise InputError("No such package.")

    run = rig(
        ["add_dependency('x')", "1"],
        gates={"add_*": "allow", "typo": "deny"},
        bench={"add_dependency": refuse},
    )
    assert run.work().turn == 3
    assert "could not be installed: No such package." in run.outputs[0]
    assert "'typo' fits none" in run.notices


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({}, "ask"),
        ({"*": "allow", "git-hub": "deny"}, "deny"),
        ({"git-hub": "deny", "git-hub.get_*": "allow"}, "allow"),
        ({"git_hub_get_issue*": "allow", "git_hub_get_issue": "deny"}, "deny"),
        ({"git": "allow"}, "ask"),
    ],
)
def test_the_most_particular_rule_decides(rules, expected):
    assert rule_for(Gate("git_hub_get_issue", "", {}, print, group="git-hub"), rules) == expected
