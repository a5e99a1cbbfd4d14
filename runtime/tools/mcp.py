"""The tools of MCP servers, over connections that the whole process shares."""

import asyncio
import atexit
import os
import time
from contextlib import suppress
from contextvars import Context
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from levers.core.mcp_servers import McpServerConfig
from runtime.background import submit
from runtime.tools.base import Tool, ToolContext, ToolResult
from runtime.tools.definitions import provider_names, provider_schema
from runtime.tools.errors import McpServerError

if TYPE_CHECKING:
    from runtime.tools.mcp_connection import Connection

__all__ = ["McpServerError", "close_mcp_servers", "mcp_tools"]

LIST_SECONDS = 30.0  # How long a list of tools is reused.
RETRY_SECONDS = 5.0  # How long a failure is.
PATIENCE_SECONDS = 2.0  # How long a turn waits for a newer answer than either.


async def mcp_tools(config: McpServerConfig) -> list[Tool]:
    """The server's tools, callable from any loop or thread. Raises McpServerError."""

    async def pooled() -> list[Tool]:
        return await _server(config).tools()

    return await asyncio.wrap_future(submit(pooled()))


async def close_mcp_servers() -> None:
    """Stop every child and connection now, as an ordinary exit does. Later use starts anew."""
    await asyncio.wrap_future(submit(_close_pool()))


async def _call(
    config: McpServerConfig, name: str, arguments: dict[str, Any], context: ToolContext
) -> ToolResult:
    async def pooled() -> ToolResult:
        connection = await _server(config).connection()
        return await connection.call_tool(name, arguments, context)

    return await asyncio.wrap_future(submit(pooled()))


class _Server:
    """One server's connections and its latest answer. Only the background loop touches it."""

    def __init__(self, config: McpServerConfig) -> None:
        self._config = config
        self._connections: set[Connection] = set()  # A replaced one stays until its calls end.
        self._current: Connection | None = None
        self._answer: list[Tool] | McpServerError | None = None
        self._refresh: asyncio.Task[None] | None = None
        self._refresh_began = self._expires = 0.0
        self._is_closed = False

    async def tools(self) -> list[Tool]:
        if time.monotonic() >= self._expires:
            refresh = self._refreshing()
            patience = self._refresh_began + PATIENCE_SECONDS - time.monotonic()
            with suppress(TimeoutError):
                # The refresh goes on without this turn, for the good of the next.
                await asyncio.wait_for(
                    asyncio.shield(refresh), None if self._answer is None else patience
                )
        return self._latest()

    async def connection(self) -> "Connection":
        if not (self._current and self._current.is_open):
            await asyncio.shield(self._refreshing())
            self._latest()
        assert self._current
        return self._current

    async def close(self) -> None:
        self._is_closed = True
        await asyncio.gather(*(connection.close() for connection in self._connections))

    def _latest(self) -> list[Tool]:
        if isinstance(self._answer, McpServerError):
            raise McpServerError(*self._answer.args)  # One raised twice would grow its traceback.
        return list(self._answer or ())

    def _refreshing(self) -> asyncio.Task[None]:
        if not self._refresh or self._refresh.done():
            self._refresh_began = time.monotonic()
            # The connection outlives this caller, so it must not keep the caller's contextvars.
            self._refresh = asyncio.create_task(self._renew_answer(), context=Context())
        return self._refresh

    async def _renew_answer(self) -> None:
        try:
            self._answer, lifetime = await self._list(), LIST_SECONDS
        except McpServerError as error:
            self._answer, lifetime = error, RETRY_SECONDS
        self._expires = time.monotonic() + lifetime

    async def _list(self) -> list[Tool]:
        from runtime.tools.mcp_connection import Connection  # The SDK takes a second to import.

        if self._current and self._current.is_open:
            with suppress(McpServerError):  # It may have restarted, or need to.
                return await self._tools_of(self._current)
        if self._is_closed:  # Nothing would stop a child started now.
            raise McpServerError(self._config.name, "was shut down")
        connection = Connection(self._config, on_closed=self._connections.discard)
        self._connections.add(connection)
        tools = await self._tools_of(connection)
        self._current = connection
        return tools

    async def _tools_of(self, connection: "Connection") -> list[Tool]:
        listed = {tool.name: tool for tool in await connection.list_tools()}
        return [
            Tool(
                provider_name,
                listed[name].description or "",
                provider_schema(listed[name].input_schema),
                partial(_call, self._config, name),
            )
            for name, provider_name in provider_names(listed).items()
        ]


@cache
def _pool_of(pid: int) -> dict[McpServerConfig, _Server]:
    """By process, because a forked worker must leave its parent's connections alone."""
    atexit.register(lambda: os.getpid() == pid and submit(_close_pool()).result())
    return {}


def _server(config: McpServerConfig) -> _Server:
    return _pool_of(os.getpid()).setdefault(config, _Server(config))


async def _close_pool() -> None:
    pool = _pool_of(os.getpid())
    await asyncio.gather(*(pool.pop(config).close() for config in list(pool)))
