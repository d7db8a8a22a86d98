"""The host's end of the channel, against a kernel that says anything."""

import ast
import json
import socket
import struct
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandboxes.channel import Channel, MultiplexedChannel
from sandboxes.kernel import frames
from sandboxes.protocol import SandboxError
from sandboxes.session import Session

values = st.recursive(
    st.none()
    | st.integers()
    | st.floats()
    | st.text(st.characters(), max_size=5)
    | st.sampled_from(["f", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b"]), inner),
    max_leaves=6,
)
payloads = st.binary(max_size=40) | values.map(lambda value: json.dumps(value).encode())
calls = values.map(lambda value: frames.frame(frames.CALL, json.dumps(["f", {"a": value}]).encode()))
kinds = st.sampled_from([frames.DONE, frames.FAILED, frames.CALL, frames.SCREEN, b"\0"])
streams = st.lists(st.builds(frames.frame, kinds, payloads) | calls | st.binary(max_size=12), max_size=5)
DONE = frames.frame(frames.DONE, frames.OUTCOME.pack(0, False, False))


@contextmanager
def saying(data, kind=Channel):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(data)
        theirs.shutdown(socket.SHUT_WR)
        yield kind(ours)


@contextmanager
def session_hearing(data, calls, destroyed=None):
    with saying(frames.frame(frames.DONE) + data) as channel:
        session = Session(channel, destroyed or (lambda: None))
        session.define("", {"f": lambda a: calls.append(a)})
        yield session


@given(streams, st.sampled_from([Channel, MultiplexedChannel]))
def test_any_bytes_are_a_message_or_a_sandbox_error(stream, kind):
    with saying(b"".join(stream), kind) as channel, suppress(SandboxError):
        assert len(channel.receive(20, time.monotonic() + 60)[1]) <= 20


@given(streams)
def test_any_reply_to_an_action_is_valid_text_or_a_sandbox_error(stream):
    calls = []
    with session_hearing(b"".join(stream), calls) as session:
        try:
            text = session.python("", timeout=60).text
        except SandboxError as error:
            text = str(error)
    json.dumps([text, calls], ensure_ascii=False).encode()


@given(streams)
def test_host_functions_cannot_be_called_outside_an_action(stream):
    calls = []
    for request in (lambda s: s.run("", timeout=60), lambda s: s.read("a", limit=9), lambda s: s.write({})):
        with session_hearing(b"".join(stream), calls) as session, suppress(SandboxError):
            request(session)
    assert not calls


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


@given(st.binary(max_size=50), st.integers(1, 20))
def test_dockers_chunks_may_be_cut_anywhere(payload, size):
    def chunk(stream, data):
        return struct.pack(">BxxxL", stream, len(data)) + data

    message = frames.frame(frames.DONE, payload)
    pieces = [chunk(2, b"noise") + chunk(1, message[n : n + size]) for n in range(0, len(message), size)]
    with saying(b"".join(pieces), MultiplexedChannel) as channel:
        assert channel.receive(50, time.monotonic() + 60) == (frames.DONE, payload)
        with pytest.raises(SandboxError, match="noise"):
            channel.receive(50, time.monotonic() + 60)


@pytest.mark.parametrize(
    "path", sorted(Path(frames.__file__).parent.glob("*.py")), ids=lambda path: path.name
)
def test_the_kernel_is_python_36(path):
    tree = ast.parse(path.read_bytes(), feature_version=(3, 6))
    annotations = [getattr(node, name, None) for node in ast.walk(tree) for name in ("annotation", "returns")]
    assert not [note for note in annotations if isinstance(note, ast.Subscript | ast.BinOp)]
