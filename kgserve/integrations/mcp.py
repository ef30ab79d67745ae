"""`kgserve-mcp`: a Model Context Protocol server that gives an agent the graphs of a kgserve server."""

import argparse
import os
from collections.abc import Callable
from functools import wraps
from importlib.util import find_spec
from inspect import getdoc
from typing import TYPE_CHECKING, Any

from kgserve.client import Client
from kgserve.client.base import DEFAULT_URL
from kgserve.errors import KgserveError
from kgserve.integrations.tools import Reply, Tools

if TYPE_CHECKING:
    from mcp.server import MCPServer

_INSTRUCTIONS = (
    "These tools answer from knowledge graphs, whose facts are (head, relation, tail). Begin with `ask`. For the "
    "other tools, find exact names with `search`. Tell the user which facts are stated and which are predicted."
)
# An agent would rather hear at once that the server is away.
_RETRIES = 2


def create_server(client: Client, *, graph: str | None = None, writable: bool = False) -> "MCPServer[Any]":
    """With `graph`, the agent sees no other. Without `writable`, no tool changes anything."""
    from mcp.server import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations

    server: MCPServer[Any] = MCPServer("kgserve", instructions=_INSTRUCTIONS, log_level=None)

    def offer(tool: Callable[..., Reply], **hints: Any) -> None:
        @wraps(tool)
        def call(**arguments: Any) -> Reply:
            try:
                return tool(**arguments)
            except KgserveError as error:
                # The SDK hides any other message from the agent, and ours name the close matches.
                raise ToolError(str(error)) from error

        annotations = ToolAnnotations(open_world_hint=False, **hints)
        server.add_tool(call, description=getdoc(tool), annotations=annotations)

    tools = Tools(client, graph)
    for tool in (tools.graphs, tools.search, tools.ask, tools.predict, tools.check_claim, tools.query):
        offer(tool, read_only_hint=True)
    if writable:
        offer(tools.change, read_only_hint=False, destructive_hint=True)
        offer(tools.embed, read_only_hint=False, destructive_hint=False)
    return server


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="kgserve-mcp",
        description="Give an agent the graphs of a kgserve server, over MCP on standard input and output.",
        epilog="The server's key is read from KGSERVE_API_KEY.",
    )
    url = os.environ.get("KGSERVE_URL") or DEFAULT_URL
    parser.add_argument("--url", default=url, help=f"the server; by default KGSERVE_URL, or {DEFAULT_URL}")
    parser.add_argument("--graph", help="the only graph that the agent may see")
    parser.add_argument("--writable", action="store_true", help="let the agent change facts and embed")
    options = parser.parse_args()
    if not find_spec("mcp"):
        parser.error("The MCP SDK is not installed: pip install mcp")
    try:
        client = Client(options.url, retries=_RETRIES, progress=False)
    except KgserveError as error:
        parser.error(str(error))
    with client:
        create_server(client, graph=options.graph, writable=options.writable).run()


if __name__ == "__main__":
    main()
