"""The host's end of the channel, against a kernel that says anything."""

import ast
import io
import json
import socket
import struct
import time
from contextlib import contextmanager
from itertools import cycle, takewhile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandboxes.channel import Channel, MultiplexedChannel
from sandboxes.kernel import frames
from sandboxes.protocol import SandboxError, Spec
from sandboxes.session import Session

KEEP = 20
values = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(["f", "a", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b"]), inner),
    max_leaves=6,
)
good_calls = values.map(lambda value: json.dumps(["f", {"a": value}]).encode())
any_calls = st.tuples(st.just("f") | values, values) | values
payloads = st.binary(max_size=40) | any_calls.map(lambda call: json.dumps(call).encode()) | good_calls
outcomes = st.builds(frames.OUTCOME.pack, st.integers(-1, 255), st.booleans(), st.booleans())
messages = st.one_of(
    st.tuples(st.just(frames.CALL), payloads),
    st.tuples(
        st.just(frames.DONE), st.builds(bytes.__add__, outcomes, st.binary(min_size=KEEP // 2, max_size=KEEP))
    ),
    st.tuples(st.sampled_from([frames.DONE, frames.FAILED, frames.SCREEN, frames.ANSWER]), payloads),
)
sizes = st.lists(st.integers(1, 60), min_size=1, max_size=4)
DONE = frames.frame(frames.DONE, frames.OUTCOME.pack(0, False, False))
REQUESTS = {
    "boot": lambda session: session.boot(Spec(""), {}),
    "run": lambda session: session.run("", timeout=60, keep=KEEP).text,
    "python": lambda session: session.python("", timeout=60, keep=KEEP).text,
    "read": lambda session: session.read("a", limit=KEEP),
    "write": lambda session: session.write({}),
    "close": lambda session: session.close(),
}


def chunk(stream, data):
    return struct.pack(">BxxxL", stream, len(data)) + data


def chunked(data, sizes):
    """As Docker sends it, with standard error and empty chunks in between."""
    source = io.BytesIO(data)
    pieces = takewhile(bool, map(source.read, cycle(sizes)))
    return b"".join(chunk(2, b"noise") + chunk(1, b"") + chunk(1, piece) for piece in pieces)


@st.composite
def damaged(draw, data):
    """With up to three runs of bytes put in, taken out or replaced."""
    data = bytearray(data)
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(data)))
        data[start : start + draw(st.integers(0, 4))] = draw(st.binary(max_size=4))
    return bytes(data)


@contextmanager
def saying(data, kind=Channel):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(data)
        theirs.shutdown(socket.SHUT_WR)
        yield kind(ours)


@contextmanager
def session_hearing(data, calls, destroyed=None, docker=False):
    first = frames.frame(frames.DONE)
    hearing = saying(chunk(1, first) + data, MultiplexedChannel) if docker else saying(first + data)
    with hearing as channel:
        session = Session(channel, destroyed or (lambda: None))
        session.define("", {"f": lambda a: calls.append(a)})
        yield session


def framed(messages):
    return b"".join(frames.frame(*message) for message in messages)


@pytest.mark.parametrize("name", REQUESTS)
@given(st.lists(messages, max_size=4), st.none() | sizes, st.data())
def test_any_damaged_stream_gives_a_bounded_answer_or_a_sandbox_error(name, messages, sizes, data):
    stream = data.draw(damaged(framed(messages)))
    if sizes:
        stream = data.draw(damaged(chunked(stream, sizes)))
    calls = []
    with session_hearing(stream, calls, docker=bool(sizes)) as session:
        try:
            answer = REQUESTS[name](session)
        except SandboxError as error:
            answer = str(error)
    if isinstance(answer, bytes):
        assert len(answer) <= KEEP
    else:
        json.dumps([answer, calls], ensure_ascii=False).encode()  # No lone surrogate gets through.
    assert name == "python" or not calls


@given(st.lists(payloads, max_size=4), good_calls, outcomes, st.text(max_size=5), sizes)
def test_no_call_keeps_a_later_one_or_the_outcome_from_arriving(before, last, outcome, text, sizes):
    stream = framed(
        [*((frames.CALL, call) for call in [*before, last]), (frames.DONE, outcome + text.encode())]
    )
    calls = []
    with session_hearing(chunked(stream, sizes), calls, docker=True) as session:
        done = session.python("", timeout=60)
    assert (done.status, done.timed_out, done.restarted) == frames.OUTCOME.unpack(outcome)
    assert done.text == text
    assert json.dumps(["f", {"a": calls[-1]}]).encode() == last.replace(rb"\ud800", b"?")


@pytest.mark.parametrize("name", ["run", "python"])
@pytest.mark.parametrize(
    "message",
    [(frames.SCREEN, DONE), (frames.DONE, b"short"), (frames.DONE, bytes(10_000))],
    ids=["kind", "short", "long"],
)
def test_nonsense_ends_the_sandbox_for_good(name, message):
    destroyed = []
    with session_hearing(framed([message]) + DONE, [], lambda: destroyed.append(1)) as session:
        for _ in range(2):
            with pytest.raises(SandboxError):
                REQUESTS[name](session)
    assert destroyed == [1]


def test_the_last_words_of_a_kernel_that_ended_while_idle_are_heard():
    ours, theirs = socket.socketpair()
    with theirs:
        theirs.sendall(chunk(2, b"it wrote too much"))
    with ours, pytest.raises(SandboxError, match="ended: it wrote too much"):
        Session(MultiplexedChannel(ours), lambda: None).run("", timeout=60)


def test_deep_nesting_is_refused():
    calls = []
    with session_hearing(frames.frame(frames.CALL, b'["f", {"a": ' + b"[" * 50_000) + DONE, calls) as session:
        assert session.python("", timeout=60).ok
    assert not calls


def test_an_oversized_message_is_refused_unread_and_ends_the_sandbox():
    destroyed = []
    with (
        session_hearing(
            frames.HEADER.pack(frames.DONE, 2**32 - 1), [], lambda: destroyed.append(1)
        ) as session,
        pytest.raises(SandboxError, match="the limit is"),
    ):
        session.run("", timeout=60)
    assert destroyed == [1]


def test_silence_meets_the_hosts_own_deadline():
    ours, theirs = socket.socketpair()
    with ours, theirs, pytest.raises(SandboxError, match="stopped answering"):
        theirs.sendall(frames.HEADER.pack(frames.DONE, 5) + b"ab")
        Channel(ours).receive(10, time.monotonic() + 0.05)


@pytest.mark.parametrize(
    "path", sorted(Path(frames.__file__).parent.glob("*.py")), ids=lambda path: path.name
)
def test_the_kernel_is_python_36(path):
    tree = ast.parse(path.read_bytes(), feature_version=(3, 6))
    annotations = [getattr(node, name, None) for node in ast.walk(tree) for name in ("annotation", "returns")]
    assert not [note for note in annotations if isinstance(note, ast.Subscript | ast.BinOp)]
