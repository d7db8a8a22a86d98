"""The tools of the MCP servers that the user configured, each as a gate."""

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from runner.agent.gates import Gate, describe
from runner.errors import InputError, RunError
from runner.settings import McpServer

try:
    from anyio.from_thread import BlockingPortal, start_blocking_portal
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.types import TextContent, Tool
except ImportError:
    raise InputError("MCP servers are configured. Install runner with its `mcp` extra to use them.") from None

CONNECT_SECONDS = 60


@contextmanager
def connected(servers: Mapping[str, McpServer], call_seconds: float) -> Iterator[list[Gate]]:
    with start_blocking_portal() as portal, ExitStack() as stack:
        gates = []
        for name, server in servers.items():
            client, tools = _connect(name, server, portal, stack)
            gates += [_gate(name, tool, partial(_call, portal, client, tool, call_seconds)) for tool in tools]
        yield gates


def _connect(
    name: str, server: McpServer, portal: BlockingPortal, stack: ExitStack
) -> tuple[Client, list[Tool]]:
    if bool(server.command) == bool(server.url):
        raise InputError(f"The MCP server {name} needs either a `command` or a `url`.")
    log = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))  # noqa: SIM115
    program = StdioServerParameters(command=server.command or "", args=list(server.args), env=server.env)
    try:
        client = Client(server.url or stdio_client(program, log), read_timeout_seconds=CONNECT_SECONDS)
        session = portal.wrap_async_context_manager(client)
        session.__enter__()
        stack.callback(_leave, session)
        page = portal.call(client.list_tools)
        tools = list(page.tools)
        while page.next_cursor:
            page = portal.call(partial(client.list_tools, cursor=page.next_cursor))
            tools += page.tools
    except Exception as error:  # The SDK raises whatever its transports do, often in groups.
        log.seek(0)
        said = log.read()[-1000:].strip()
        raise RunError(f"The MCP server {name} did not start: {_cause(error)}\n{said}".strip()) from None
    return client, tools


def _leave(session: AbstractContextManager[Client]) -> None:
    """The SDK would wrap the run's own exception in a group, and a broken server must not lose the run."""
    with suppress(Exception):
        session.__exit__(None, None, None)


def _gate(server: str, tool: Tool, call: Callable[[dict[str, Any]], Any]) -> Gate:
    required = tool.input_schema.get("required", ())
    properties = tool.input_schema.get("properties", {})
    parameters = {
        name: describe(schema if isinstance(schema, dict) else {}, name not in required)
        for name, schema in properties.items()
    }
    identifier = re.sub(r"\W|^(?=\d)", "_", f"{server}_{tool.name}")
    return Gate(identifier, tool.description or "", parameters, call, group=server)


def _call(
    portal: BlockingPortal, client: Client, tool: Tool, seconds: float, arguments: dict[str, Any]
) -> str:
    result = portal.call(client.call_tool, tool.name, arguments, seconds)
    texts = [part.text if isinstance(part, TextContent) else f"[{part.type}]" for part in result.content]
    text = "\n".join(texts) or str(result.structured_content or "[The tool returned nothing.]")
    if result.is_error:
        raise RunError(text)
    return text


def _cause(error: BaseException) -> str:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else str(error) or repr(error)
