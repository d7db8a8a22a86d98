"""A loopback server for the Messages API. Like the real one, it rejects an edited history, an unanswered
tool call and removed parameters, and it counts tokens and the cache."""

import json
import re
import secrets
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.messages_rules import Ledger, Rejected, sign, tokens


@dataclass(frozen=True)
class Says:
    """One reply. In a script, a bare string stands for `Says(calls=[string])`."""

    text: str = ""
    calls: tuple = ()
    """Each is the value of the offered tool's first argument, or the fields of a `tool_use` block."""
    stop_reason: str | None = None
    usage: dict = field(default_factory=dict)
    breaks: str | None = None
    """Half way through the stream: `ends` cleanly, `drops` the connection, sends an `error`, or `hangs`."""


@dataclass(frozen=True)
class Fails:
    status: int
    type: str
    message: str = "It failed."
    headers: dict = field(default_factory=dict)
    code: str | None = None


class MessagesServer(ThreadingHTTPServer):
    """`script` is a list of replies, or a function from a request to a reply. Each conversation goes through
    a list on its own, by the number of replies in its history; after the end it gets plain text. `first`
    is served before any of that, in order. Only with `keep` are the requests kept."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, script=(), *, first=(), window=1_000_000, delay=0.0, keep=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.first, self.delay, self.keep = script, list(first), delay, keep
        self.ledger = Ledger(window)
        self.requests, self.rejections, self.times = [], [], []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": "dummy"}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def choose(self, request):
        if self.first:
            reply = self.first.pop(0)
        elif callable(self.script):
            reply = self.script(request)
        else:
            position = sum(message["role"] == "assistant" for message in request["messages"])
            reply = self.script[position] if position < len(self.script) else Says("Done.")
        return Says(calls=(reply,)) if isinstance(reply, str) else reply


def last_said(request):
    """The text that a request ends with: the results of the last calls, and any feedback."""
    content = request["messages"][-1]["content"]
    if isinstance(content, str):
        return content
    return "\n".join(str(block.get("text") or block.get("content")) for block in content)


def last_turn(request):
    """The number of the runner's last turn, which a fresh conversation carries on from."""
    said = json.dumps(request["messages"][-2:] if len(request["messages"]) > 1 else request["messages"])
    numbers = re.findall(r"\[turn (\d+)\]|worked on this for (\d+) turns", said)
    return max((int(result or handover) for result, handover in numbers), default=0)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.times.append(time.monotonic())
        if server.keep:
            server.requests.append(request)
        if self.path.partition("?")[0] != "/v1/messages":
            return self._fail(Fails(404, "not_found_error"))
        if not (self.headers["x-api-key"] or self.headers["authorization"]):
            return self._fail(Fails(401, "authentication_error"))
        try:
            prefix, usage = server.ledger.admit(request)
        except Rejected as rejection:
            server.rejections.append(str(rejection))
            return self._fail(Fails(400, "invalid_request_error", str(rejection)))
        reply = server.choose(request)
        server.closing.wait(server.delay)
        if isinstance(reply, Fails):
            return self._fail(reply)
        message = _message(request, reply, prefix, usage)
        if request.get("stream"):
            return self._stream(list(_events(message)), reply.breaks)
        return self._send(200, "application/json", json.dumps(message).encode())

    def _fail(self, failure):
        error = {"type": failure.type, "message": failure.message}
        error |= {"details": {"error_code": failure.code}} if failure.code else {}
        body = json.dumps({"type": "error", "error": error}).encode()
        self._send(failure.status, "application/json", body, failure.headers)

    def _stream(self, events, breaks):
        if breaks:
            events = events[: len(events) // 2]
        if breaks == "error":
            events.append({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
        body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
        unfinished = breaks in ("drops", "hangs")
        self._send(200, "text/event-stream", body, length=len(body) + 10**6 * unfinished)
        while breaks == "hangs" and not self.server.closing.wait(0.05):
            self.wfile.write(b'event: ping\ndata: {"type": "ping"}\n\n')
            self.wfile.flush()
        self.close_connection |= unfinished

    def _send(self, status, kind, body, headers=(), length=None):
        self.send_response(status)
        for name, value in {
            "content-type": kind,
            "content-length": length or len(body),
            **dict(headers),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
        self.wfile.flush()


def _message(request, reply, prefix, usage):
    content = []
    if request.get("thinking", {}).get("type") in ("adaptive", "enabled"):
        thought = "" if len(request["messages"]) % 4 == 1 else "Let me see."
        content.append({"type": "thinking", "thinking": thought, "signature": sign(prefix, thought)})
    if reply.text:
        content.append({"type": "text", "text": reply.text})
    for call in reply.calls:
        tool = request["tools"][0]
        block = {"type": "tool_use", "id": f"toolu_{secrets.token_hex(8)}", "name": tool["name"]}
        argument = next(iter(tool["input_schema"]["properties"]))
        content.append(block | (call if isinstance(call, dict) else {"input": {argument: call}}))
    stop_reason = reply.stop_reason or ("tool_use" if reply.calls else "end_turn")
    refusal = {"type": "refusal", "category": "cyber", "explanation": "It could do harm."}
    return {
        "id": f"msg_{prefix[:16]}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": None,
        "stop_details": refusal if stop_reason == "refusal" else None,
        "usage": usage | {"output_tokens": tokens(json.dumps(content))} | reply.usage,
    }


def _events(message):
    ending = {name: message[name] for name in ("stop_reason", "stop_sequence", "stop_details")}
    start = (
        message | dict.fromkeys(ending) | {"content": [], "usage": message["usage"] | {"output_tokens": 1}}
    )
    yield {"type": "message_start", "message": start}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            text = json.dumps(block["input"])
            halves = (text[: len(text) // 2], text[len(text) // 2 :])
            empty = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves]
            deltas = deltas[:1] if message["stop_reason"] == "max_tokens" else deltas
        else:
            empty = dict.fromkeys((name for name in block if name != "type"), "")
            deltas = [{"type": f"{name}_delta", name: block[name]} for name in empty]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": ending,
        "usage": {"output_tokens": message["usage"]["output_tokens"]},
    }
    yield {"type": "message_stop"}
