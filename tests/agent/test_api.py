"""The real SDK against the strict loopback server."""

import copy
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import anthropic
import pytest

from runner.agent import retries
from runner.agent.claude import parameters
from runner.agent.exchange import StaleHistory
from runner.agent.models import choose_model
from runner.agent.stream import StreamedMessage
from runner.agent.workbench import Submission
from runner.errors import InputError, RunError
from runner.record.events import Action, Turn
from runner.settings import Settings
from tests.support.messages import Fails, Says, last_said

AT_ONCE = {"retry-after-ms": "1"}
EDIT = "replace('a.py', '1', '2')"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.001)


def source(server, **settings):
    return choose_model(Settings(endpoint=server.url, **settings), replay=None, solution=None)


def test_a_conversation_only_grows_and_code_arrives_exactly(rig, serve):
    awkward = "```python\n</code>\nObservation: final_answer = 1\né\n"
    script = [
        f"open('notes.md', 'w').write({awkward!r})",
        Says("Two at once.", calls=("x = 20", "print(x + 1)")),
        Says(calls=({"name": "bash", "input": {}}, {"input": {"code": 3}})),
        Says("I set it."),
        f"{EDIT}; submit('Now it is 2.')",
    ]
    run = rig(serve(script))
    assert run.work() == Submission("I set it.", 4)
    assert run.work("a is still 1") == Submission("Now it is 2.", 5)
    requests = run.server.requests
    assert not run.server.rejections
    for before, after in pairwise(requests):
        assert after["messages"][: len(before["messages"])] == before["messages"]
        assert after | {"messages": 0} == before | {"messages": 0}
    assert [tool["name"] for tool in requests[0]["tools"]] == ["python"]
    assert "21" in last_said(requests[2])
    assert last_said(requests[3]).count("Call the tool `python`") == 2
    assert last_said(requests[4]) == "a is still 1"
    assert run.agent.snapshot().text("notes.md") == awkward


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda r: r["messages"][0]["content"][0].update(text="Edited"), "different conversation"),
        (lambda r: r["messages"][1]["content"].pop(0), "Expected `thinking`"),
        (lambda r: r["messages"][2].update(content="No result"), "needs a `tool_result`"),
        (lambda r: r.update(temperature=0), "Extra inputs"),
        (lambda r: r["messages"].pop(), "end with a user"),
    ],
)
def test_the_server_is_strict(serve, change, complaint):
    server = serve(["1"])
    tool = {"name": "bash", "input_schema": {"type": "object", "properties": {"command": {}}}}
    request = {
        "model": "claude-sonnet-5-6",
        "max_tokens": 9,
        "tools": [tool],
        "thinking": {"type": "adaptive"},
    }
    request["messages"] = [{"role": "user", "content": [{"type": "text", "text": "Go"}]}]
    with anthropic.Anthropic(base_url=server.url, api_key="dummy") as client:
        content = client.post("/v1/messages", body=request, cast_to=object)["content"]
        result = {"type": "tool_result", "tool_use_id": content[1]["id"], "content": "ok"}
        request["messages"] += [
            {"role": "assistant", "content": content},
            {"role": "user", "content": [result]},
        ]
        client.post("/v1/messages", body=copy.deepcopy(request), cast_to=object)
        change(request)
        with pytest.raises(anthropic.BadRequestError, match=complaint):
            client.post("/v1/messages", body=request, cast_to=object)


def test_overload_and_broken_streams_are_retried_and_what_they_billed_counts(rig, serve, impatient):
    broken = [Says(calls=("print('never')",), breaks=how) for how in ("ends", "drops", "error")]
    run = rig(serve([EDIT], first=[Fails(529, "overloaded_error"), *broken]))
    assert isinstance(run.work(), Submission)
    turns = run.record.all(Turn)
    assert [bool(turn.blocks) for turn in turns] == [False, False, False, True, True]
    assert all(turn.cost_usd > 0 for turn in turns)
    assert [action.code for action in run.record.all(Action)] == [EDIT]
    assert all(request == run.server.requests[0] for request in run.server.requests[:5])


@pytest.mark.parametrize("reason", ["max_tokens", "schema_enforcement_failed"])
def test_a_cut_off_call_is_not_run_and_the_model_is_told(rig, serve, reason):
    run = rig(serve(first=[Says(calls=(EDIT,), stop_reason=reason)]))
    assert run.work() == Submission("Done.", 2)
    assert run.outputs == run.server.rejections == []
    assert "cut off" in last_said(run.server.requests[1])
    assert run.record.all(Turn)[0].discarded[-1]["type"] == "tool_use"


def test_billed_but_unusable_replies_reach_the_cost_limit(rig, serve):
    wasted = Says(calls=(EDIT,), stop_reason="max_tokens", usage={"output_tokens": 40_000})
    run = rig(serve(lambda _: wasted), max_cost=1)
    assert run.work().stop == "max_cost"
    assert len(run.server.requests) == 3


def test_a_refusal_is_its_own_stop_and_its_call_is_not_run(rig, serve):
    run = rig(serve([Says(calls=(EDIT,), stop_reason="refusal")]))
    stopped = run.work()
    assert (stopped.stop, stopped.detail, run.outputs) == ("refused", "cyber: It could do harm.", [])


def test_429_for_ever_is_an_error_and_the_run_can_be_continued(rig, serve):
    limited = Fails(429, "rate_limit_error", headers=AT_ONCE)
    run = rig(serve(lambda request: EDIT if len(request["messages"]) == 1 else limited))
    stopped = run.work()
    assert stopped.stop == "error"
    assert "429" in stopped.detail and "runner continue" in stopped.detail
    assert len(run.server.requests) == 1 + retries.TRIES
    again = rig(serve(), after=run)
    assert again.work() == Submission("Done.", 2)
    assert again.agent.snapshot().text("a.py") == "a = 2\n"
    assert "variables are gone" in last_said(again.server.requests[0])


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        (Fails(429, "rate_limit_error", code="enforced_spend_limit_reached"), "spend limit"),
        (Fails(429, "rate_limit_error", headers={"retry-after": "86400"}), "86400 s"),
        (Fails(500, "api_error", headers={"x-should-retry": "false"}), "500"),
        (Fails(401, "authentication_error"), "ANTHROPIC_API_KEY"),
        (Fails(400, "invalid_request_error", "Your balance is too low."), "balance"),
    ],
)
def test_what_waiting_cannot_mend_is_not_retried(serve, failure, said):
    server = serve([failure])
    with pytest.raises(RunError, match=said):
        source(server).ask("Be brief.", "Hello")
    assert len(server.requests) == 1


def test_a_server_that_cannot_stream_serves_too(serve):
    server = serve(lambda request: request.pop("stream") and Says("Whole."))
    assert source(server).ask("Be brief.", "Hello").text == "Whole."


def test_an_empty_base_url_is_no_base_url(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    usual = choose_model(Settings(), replay=None, solution=None).load().service
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "")
    assert choose_model(Settings(), replay=None, solution=None).load().service == usual


def test_a_signature_comes_whole_and_replaces_the_one_at_the_start():
    message, thought = StreamedMessage(), {"type": "thinking", "thinking": "", "signature": "signed"}
    message.add({"type": "content_block_start", "index": 0, "content_block": thought})
    delta = {"type": "signature_delta", "signature": "signed"}
    message.add({"type": "content_block_delta", "index": 0, "delta": delta})
    message.add({"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "Hi"}})
    assert message.blocks()[0] == thought


def test_thinking_that_differs_from_what_was_returned_is_stale(serve):
    said = "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified."
    with pytest.raises(StaleHistory):
        source(serve([Fails(400, "invalid_request_error", said)])).ask("Be brief.", "Hello")


@pytest.mark.parametrize("variable", ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"])
def test_a_key_that_the_service_quotes_is_not_shown(serve, monkeypatch, variable):
    monkeypatch.setenv(variable, "dummy-for-this-test")
    server = serve([Fails(401, "authentication_error", "Unknown: dummy-for-this-test")])
    with pytest.raises(RunError, match=r"Unknown: \[the key\]"):
        source(server).ask("Be brief.", "Hello")


def test_a_damaged_key_is_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy\nkey")
    with pytest.raises(InputError, match="Copy it again") as refusal:
        choose_model(Settings(), replay=None, solution=None)
    assert "dummy" not in str(refusal.value)


def test_callers_in_one_process_back_off_together(serve):
    server = serve(first=[Fails(429, "rate_limit_error", headers={"retry-after": "0.5"})])
    first, second = source(server), source(server)
    service = second.load().service
    with ThreadPoolExecutor() as pool:
        pool.submit(first.ask, "Be brief.", "Hello")
        while not retries.services[service].quiet_until:
            time.sleep(0.01)
        second.ask("Be brief.", "Hello")
    assert min(server.times[1:]) - server.times[0] >= 0.5


def test_a_call_is_more_patient_while_others_get_answers(serve):
    def crowded(request):
        if last_said(request) == "Other":
            return Says("Served.")
        if len(server.requests) == 1:
            model.ask("Be brief.", "Other")
        return (
            Fails(429, "rate_limit_error", headers=AT_ONCE) if len(server.requests) < 20 else Says("At last.")
        )

    server = serve(crowded)
    model = source(server)
    assert model.ask("Be brief.", "Hello").text == "At last."


def test_the_time_limit_and_an_interrupt_end_a_stream_that_never_does(rig, serve):
    server = serve([Says("Thinking aloud", breaks="hangs")])
    run = rig(server, max_time=1)
    assert run.work().stop == "timeout"
    run = rig(server)
    threading.Timer(0.3, run.bench.stop.set).start()
    assert run.work().stop == "interrupted"


def test_the_cost_is_the_price_list_applied_to_every_kind_of_token(serve):
    usage = {
        "input_tokens": 1000,
        "cache_read_input_tokens": 20_000,
        "cache_creation_input_tokens": 3000,
        "cache_creation": {"ephemeral_5m_input_tokens": 1000, "ephemeral_1h_input_tokens": 2000},
        "output_tokens": 500,
    }
    server = serve([Says("Hi", usage=usage)])
    listed = (1000 * 2 + 20_000 * 0.1 + 1000 * 2.5 + 2000 * 4 + 500 * 10) / 1e6
    assert source(server).ask("Be brief.", "Hello").cost_usd == pytest.approx(listed)
    own = source(server, model="local", price={"input": 1, "output": 2, "cache_read": 0})
    assert own.ask("Be brief.", "Hello").cost_usd == pytest.approx(5000 / 1e6)


def test_an_unknown_price_is_not_zero_and_the_user_is_told(rig, serve):
    run = rig(serve())
    assert run.work() and "cannot be enforced" not in run.notices
    run = rig(choose_model(Settings(model="local", endpoint=serve().url), replay=None, solution=None))
    run.work()
    assert run.record.last(Turn).cost_usd is None
    assert run.notices.count("cannot be enforced") == 1


@pytest.mark.parametrize(
    ("model", "thinking", "effort"),
    [
        ("claude-sonnet-5-6", "adaptive", "xhigh"),
        ("claude-opus-5", "adaptive", "xhigh"),
        ("global.anthropic.claude-fable-5-2", "adaptive", "xhigh"),
        ("claude-sonnet-4-6", "adaptive", "high"),
        ("claude-haiku-4-5-20251001", "enabled", None),
        ("claude-sonnet-4-20250514", None, None),
        ("qwen3-coder", None, None),
    ],
)
def test_each_generation_gets_the_parameters_that_it_accepts(model, thinking, effort):
    sent = parameters(model, "xhigh", 200_000)
    assert (sent.get("thinking", {}).get("type"), sent.get("output_config", {}).get("effort")) == (
        thinking,
        effort,
    )
    assert sent.get("thinking", {}).get("budget_tokens", 0) < sent["max_tokens"]


@pytest.mark.parametrize(
    ("model", "replay", "said"),
    [
        (None, None, "ANTHROPIC_API_KEY.*replay"),
        ("openai:gpt", None, "OPENAI_API_KEY"),
        ("gpt", None, "is not a model"),
        ("oracle", None, "solution"),
        ("replay", None, "replay.json"),
        ("replay", "[1]", "list of strings"),
        ("replay", "[", "not valid JSON"),
    ],
)
def test_a_model_that_cannot_work_is_refused_with_the_way_forward(tmp_path, model, replay, said):
    if replay:
        (tmp_path / "replay.json").write_text(replay)
    with pytest.raises(InputError, match=said):
        choose_model(Settings(model=model), replay=tmp_path / "replay.json", solution=None)
