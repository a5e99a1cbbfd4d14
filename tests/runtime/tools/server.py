"""An MCP server for tests. Run as a script, it serves over stdio."""

import asyncio
import os
from pathlib import Path

from mcp import MCPError, types
from mcp.server import MCPServer
from mcp.server.mcpserver import Context


def build():
    server = MCPServer("shop", log_level="CRITICAL")
    tool = server.tool(structured_output=False)
    meeting = asyncio.Barrier(3)

    @tool
    def verify_identity(email: str = ""):
        """Check who the customer is."""
        return "verified"

    @tool
    def issue_refund(order_id: str = ""):
        """Refund an order."""
        return f"refunded {order_id}".strip()

    @tool
    def get_order(order_id: str = ""):
        """Fetch an order."""
        return f"shipped {order_id}".strip()

    @server.tool("orders.count", structured_output=False)
    def count_orders():
        return "3"

    @tool
    def inspect(context: Context):
        meta = dict(context.request_context.meta)
        return {"pid": os.getpid(), "variables": list(os.environ), "meta": meta}

    @tool
    def answer(result: dict) -> types.CallToolResult:
        return types.CallToolResult.model_validate(result)

    @tool
    def refuse(code: int, message: str):
        raise MCPError(code, message)

    @tool
    def large(size: int):
        return "x" * size

    @tool
    async def meet():
        """Returns only once three calls are under way."""
        await meeting.wait()
        return "met"

    @tool
    async def hang():
        await asyncio.Event().wait()

    @tool
    def crash(log: str):
        with Path(log).open("a") as file:
            file.write("called\n")
        os._exit(1)

    return server


if __name__ == "__main__":
    build().run()
