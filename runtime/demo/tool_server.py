"""An MCP server with a sample tenant's tools, which do nothing and say so.

python -m runtime.demo.tool_server SLUG
"""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from levers.core.mcp_servers import McpServerConfig
from levers.core.validation import unknown
from runtime.demo.samples import Sample, load_samples
from runtime.tools.base import ToolResult


def server_config(slug: str) -> McpServerConfig:
    return McpServerConfig(
        name=slug,
        command=(sys.executable, "-m", "runtime.demo.tool_server", slug),
        cwd=str(Path(__file__).resolve().parents[2]),  # The checkout, or site-packages.
    )


def _simulate(sample: Sample, name: str, arguments: dict[str, object]) -> ToolResult:
    tools = {tool.name: tool for tool in sample.tools}
    if name not in tools:
        return ToolResult(unknown("tool", name, tools), is_error=True)
    if missing := [key for key in tools[name].schema["required"] if arguments.get(key) is None]:
        return ToolResult(f"Missing required arguments: {', '.join(missing)}", is_error=True)
    result = {"simulated": True, "tool": name, "arguments": arguments}
    return ToolResult(json.dumps(result, ensure_ascii=False))


async def _serve(sample: Sample) -> None:
    # Imported here because the SDK takes a second, and server_config has no need of it.
    from mcp import types
    from mcp.server import Server
    from mcp.server.stdio import stdio_server

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema)
                for tool in sample.tools
            ]
        )

    async def call_tool(
        context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        text, is_error = _simulate(sample, params.name, params.arguments or {})
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    server = Server(sample.slug, on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())


def main() -> None:
    samples = {sample.slug: sample for sample in load_samples()}
    parser = argparse.ArgumentParser(description="Serve a sample tenant's simulated tools.")
    parser.add_argument("slug", choices=samples)
    asyncio.run(_serve(samples[parser.parse_args().slug]))


if __name__ == "__main__":
    main()
