"""The tools of one turn, and which of them the model may call."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from levers.core.events import refusal
from levers.core.matching import Text
from levers.core.mcp_servers import McpServerConfig
from levers.core.refusals import Kind
from levers.core.routing import prerequisites_of
from levers.core.rules import Rules
from levers.core.terms import terms_of
from levers.core.tools import ToolDefinition
from levers.core.wire.tool_list import ToolList, read_tools
from runtime.agent.memory import MemoryStore
from runtime.agent.prompting import memory_lines
from runtime.agent.reporter import Reporter
from runtime.tools.base import Tool, ToolContext, ToolResult
from runtime.tools.mcp import McpServerError, mcp_tools

HYDRATE = "hydrate_context"
_HYDRATE_DESCRIPTION = (
    "Search memory, and make more tools available. Call it when you lack a fact about this user "
    "or domain, or need a tool that you cannot call this turn."
)
_HYDRATE_PARAMETERS = {
    "type": "object",
    "properties": {"query": {"type": "string", "description": "What you need, or a tool's name."}},
    "required": ["query"],
}
_MOST_BY_DESCRIPTION = 3


def listed(tools: Iterable[Tool | ToolDefinition]) -> ToolList:
    """Read as the gateway would read them, so that both paths count and catalogue alike."""
    entries = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in tools
    ]
    return read_tools(msgspec.json.encode(entries))


class Toolbox:
    def __init__(self, rules: Rules, memories: MemoryStore, reporter: Reporter) -> None:
        self._rules, self._memories, self._reporter = rules, memories, reporter
        self.runnable: dict[str, Tool] = {}
        self.catalogue = listed(())
        self.callable: set[str] = set()
        self.outage = ""

    async def fill(
        self,
        own: Sequence[Tool],
        servers: Sequence[McpServerConfig],
        bound: Sequence[ToolDefinition] | None,
    ) -> None:
        served = await asyncio.gather(*map(self._tools_of, servers)) if servers else []
        hydrate = Tool(HYDRATE, _HYDRATE_DESCRIPTION, _HYDRATE_PARAMETERS, self._hydrate)
        self.runnable = {tool.name: tool for tool in (*own, hydrate)}
        for server, tools in zip(servers, served, strict=True):
            for tool in tools:
                # Under another name it would escape the procedures that guard this one.
                if self.runnable.setdefault(tool.name, tool) is not tool:
                    reason = f"MCP server {server.name!r} also has a tool {tool.name}."
                    await self._report(Kind.LEVER_FAULT, "duplicate_tool", reason, tool.name)
        self.catalogue = listed(self.runnable.values() if bound is None else bound)

    async def _tools_of(self, server: McpServerConfig) -> list[Tool]:
        try:
            return await mcp_tools(server)
        except McpServerError as error:
            self.outage = str(error)
            await self._report(Kind.LEVER_FAULT, "mcp_unavailable", str(error))
            return []

    async def _report(self, kind: Kind, cause: str, reason: str, tool: str = "") -> None:
        await self._reporter.emit(refusal(self._reporter.stamp, kind, cause, reason, tool=tool))

    async def _hydrate(self, arguments: dict[str, Any], context: ToolContext) -> object:
        query = arguments.get("query")
        if not isinstance(query, str):
            return ToolResult("`query` must be text.", is_error=True)
        lines = memory_lines(await self._memories.search(query, end_user=context.end_user))
        unlocked = self.catalogue.toolset.in_order(self._asked_for(query[:2000]) - self.callable)
        self.callable.update(unlocked)
        for name in unlocked:
            reason = f"{name} was withheld, and {HYDRATE} made it available."
            await self._report(Kind.ROUTING_MISS, "unlocked", reason, name)
        if unlocked:
            lines.append(f"You can now call: {', '.join(unlocked)}.")
        return "\n".join(lines) or "No memory and no further tool matches that."

    def _asked_for(self, query: str) -> set[str]:
        """By name or keyword, or failing that by description, with their prerequisites."""
        rules, text, names = self._rules, Text.of(query), self.catalogue.toolset.names
        wanted = {name for name in names if name in query.replace(",", " ").split()}
        wanted.update(rules.unscoped_matchers.tools.match(text))
        for capability in rules.unscoped_matchers.capabilities.match(text):
            wanted.update(rules.capabilities[capability].tools)
        if self.callable >= wanted & names:
            terms = set(terms_of(query))
            scores = {
                tool.name: len(terms.intersection(terms_of(f"{tool.name} {tool.description}")))
                for tool in self.catalogue.definitions
                if tool.name not in self.callable
            }
            best = max(scores.values(), default=0)
            closest = [name for name, score in scores.items() if score and score == best]
            wanted.update(closest[:_MOST_BY_DESCRIPTION])
        return wanted & names | prerequisites_of(wanted & names, names, rules.prerequisites)
