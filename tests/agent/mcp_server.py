"""A real MCP server, whose tools leave a line in the file that it is given."""

import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("tickets")


@server.tool()
def comment(text: str, urgent: bool = False) -> str:
    """Add a comment."""
    with Path(sys.argv[1]).open("a") as file:
        print(text, file=file)
    return f"posted {text}"


@server.tool(name="close-all")
def close_all() -> str:
    """Close every ticket."""
    return comment("closed")


server.run()
