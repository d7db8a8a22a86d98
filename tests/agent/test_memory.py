"""What the model is told at the start, in a fresh conversation, and after a stop."""

import json

import pytest

from runner.agent.exchange import PYTHON_TOOL
from runner.agent.prompt import HANDOVER, system_prompt
from runner.agent.workbench import Submission
from runner.record.events import Action, Conversation, Snapshot, Turn
from runner.task.contract import Overlay, Scope
from tests.support.messages import Fails, Says, last_said, last_turn

EDIT = "replace('a.py', '1', '2')"


def skill(name, description="Cuts a release.", body=""):
    return f"---\nname: {name}\ndescription: {description}\nfuture: key\n---\nSECRET STEPS {body}"


def test_the_fixed_prompt_is_short():
    """No tokenizer needs more than a token for three characters of English."""
    assert len(system_prompt(True) + json.dumps(PYTHON_TOOL)) / 3 < 1500


def test_the_opening_has_the_contract_notes_and_skills_but_nothing_hidden(rig):
    def terms(store):
        def overlay(author, path):
            return Overlay(author=author, tree=store.compose(None, {path: store.blob(b"")}).id)

        return {
            "overlays": (overlay("task", "test_given.py"), overlay("hidden", "test_unseen.py")),
            "scope": Scope(allowed=("src/",), forbidden=("uv.lock",)),
            "not_enforced": ("It reads well",),
        }

    files = {
        "CLAUDE.md": "Use tabs.",
        "docs/AGENTS.md": "Nested.",
        ".claude/skills/release/SKILL.md": skill("release", body="See [more](more.md)."),
        ".claude/skills/release/more.md": "Plain.",
        ".agents/skills/deep/SKILL.md": skill("Deep_", "x" * 1100, "See refs/one.md."),
        ".agents/skills/deep/refs/one.md": "See [two](two.md).",
        ".agents/skills/deep/refs/two.md": "End.",
        "skills/broken/SKILL.md": "---\n[\n---\n",
    }
    run = rig([], files, terms=terms)
    opening = run.record.last(Conversation).opening
    told = ("Set a to 2.", "`pytest`", "src/", "uv.lock", "test_given.py", "It reads well", "Use tabs.")
    for text in (*told, "docs/AGENTS.md", "release (.claude/skills/release/SKILL.md): Cuts a release."):
        assert text in opening
    for text in ("unseen", "hidden", "SECRET STEPS", "broken", "add_dependency"):
        assert text not in opening
    for fault in ("lower-case", "differs", "over 1024", "one.md leads on to", "no valid front matter"):
        assert fault in run.notices
    assert "release" not in run.notices


def test_nine_tenths_of_fifty_turns_input_is_read_from_the_cache(rig, serve):
    run = rig(serve([f"print({n}, 'word ' * 200)" for n in range(49)]))
    assert run.work().turn == 50
    assert run.server.ledger.cached_tokens / run.server.ledger.input_tokens >= 0.9


def test_three_hundred_turns_finish_in_a_small_window(rig, serve):
    def model(request):
        turn = last_turn(request)
        if HANDOVER in last_said(request):
            return Says(f"Notes of turn {turn}.")
        return {0: EDIT, 1: "submit('early')"}.get(
            turn, f"print({turn}, 'word ' * 100)" if turn < 299 else "submit()"
        )

    run = rig(serve(model, window=6000), context_window=6000, max_turns=400)
    assert run.work().summary == "early"
    assert run.work("test_b fails").turn >= 300
    conversations = run.record.all(Conversation)
    assert len(conversations) > 10 and not run.server.rejections
    for text in ("Set a to 2.", "Notes of turn 2", "+a = 2", "test_b fails"):
        assert text in conversations[-1].opening
    assert len(run.record.all(Turn)) == len(run.server.requests)


def test_an_overflow_teaches_the_window_and_keeps_a_reviewers_comment(rig, serve):
    def model(request):
        return "submit()" if last_turn(request) >= 12 else f"print({last_turn(request)}, 'word ' * 500)"

    run = rig(serve(model, window=5000))
    assert isinstance(run.work("Mind the docs."), Submission)
    assert len(run.server.rejections) == 1
    assert all("Mind the docs." in later.opening for later in run.record.all(Conversation)[1:])


@pytest.mark.parametrize(("known", "requests"), [(2000, 0), (None, 1)])
def test_a_task_larger_than_the_window_is_a_clear_stop(rig, serve, known, requests):
    run = rig(serve(window=2000), goal="word " * 5000, context_window=known)
    stopped = run.work()
    assert stopped.stop == "error" and "The task alone does not fit" in stopped.detail
    assert len(run.server.requests) == requests


@pytest.mark.parametrize(
    "trouble",
    [
        Says("Half", stop_reason="model_context_window_exceeded"),
        Fails(400, "invalid_request_error", "The block is bound to a different conversation"),
    ],
)
def test_a_conversation_that_cannot_go_on_is_replaced(rig, serve, trouble):
    run = rig(serve(first=[EDIT, trouble]))
    assert isinstance(run.work(), Submission)
    assert "+a = 2" in run.server.requests[-1]["messages"][0]["content"][0]["text"]


@pytest.mark.parametrize("scripted", [True, False])
def test_a_run_resumes_from_any_point_of_its_record(rig, serve, scripted):
    """The log is cut as a kill would leave it: after each event, with half of the next line."""
    script = ["open('log', 'a').write('1')", "open('log', 'a').write('2'); submit('Both.')"]
    model = script if scripted else serve(script)
    run = rig(model)
    run.work()
    log = run.record.folder / "events.jsonl"
    lines = log.read_text().splitlines(keepends=True)
    assert [type(event) for event in run.record.events[2:]] == [Turn, Snapshot, Action] * 2
    for kept in range(3, len(lines) + 1):
        run.stack.close()
        log.write_text("".join(lines[:kept]) + '{"at": 17')
        run = rig(model, after=run)
        assert isinstance(run.work(), Submission)
        assert run.agent.snapshot().text("log") == "12"
    assert scripted or not model.rejections


def test_another_model_takes_over_in_a_fresh_conversation(rig, serve):
    run = rig([EDIT, "blocked('Stuck.')"])
    run.work()
    run = rig(serve(), after=run)
    assert run.work("Try again.") == Submission("Done.", 3)
    (message,) = run.server.requests[0]["messages"]
    assert "+a = 2" in message["content"][0]["text"] and "Try again." in message["content"][0]["text"]
