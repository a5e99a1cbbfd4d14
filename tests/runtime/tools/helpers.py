import asyncio
import sys
import time
from pathlib import Path

from levers.core.mcp_servers import McpServerConfig
from runtime.tools.base import ToolContext
from runtime.tools.execution import run_tool
from runtime.tools.mcp import mcp_tools

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
CONTEXT = ToolContext("shop", "ana", "conversation-1")
STDIO = McpServerConfig(name="shop", command=(sys.executable, str(HERE / "server.py")))


def run(tool, arguments=None, *, timeout=30, context=CONTEXT):
    return asyncio.run(run_tool(tool, {} if arguments is None else arguments, context, timeout))


def tools_of(config):
    return {tool.name: tool for tool in asyncio.run(mcp_tools(config))}


def eventually(condition):
    deadline = time.monotonic() + 15
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
