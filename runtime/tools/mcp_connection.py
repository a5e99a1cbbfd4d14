"""One connection to an MCP server, from its start until it fails or falls idle."""

import asyncio
import json
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, Self, cast

import anyio
from mcp import Client, ClientSession, MCPError, types
from pydantic_core import to_json

from levers.core.mcp_servers import McpServerConfig
from runtime.tools.base import ToolContext, ToolResult
from runtime.tools.errors import McpServerError
from runtime.tools.mcp_transports import explained, transport

# To start and to list. The SDK may spend 10 s finding out that a server speaks an older protocol.
CONNECT_SECONDS = 20.0
IDLE_SECONDS = 300.0
MAX_PAGES = 100
META_PREFIX = "symfonic-levers/"


class Connection:
    def __init__(self, config: McpServerConfig, on_closed: Callable[[Self], None]) -> None:
        self._config = config
        self._session: ClientSession | None = None
        self._failure = McpServerError(config.name, "was shut down")
        self._settled = asyncio.Event()
        self._users = 0
        self._is_retired = False
        # The SDK finishes stopping a child under anyio's cancellation, but not under asyncio's.
        self._life = anyio.CancelScope()
        self._holder = asyncio.create_task(self._hold())
        self._holder.add_done_callback(lambda _: on_closed(self))

    @property
    def is_open(self) -> bool:
        return not (self._is_retired or self._life.cancel_called)

    async def list_tools(self) -> list[types.Tool]:
        try:
            async with asyncio.timeout(CONNECT_SECONDS), self._in_use() as session:
                return await self._every_page(session)
        except Exception as error:
            self._retire()
            if isinstance(error, TimeoutError):
                cause = f"did not answer within {CONNECT_SECONDS:g} seconds"
                raise McpServerError(self._config.name, cause) from None
            raise explained(self._config, error) from None

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: ToolContext
    ) -> ToolResult:
        fields = ("tenant", "end_user", "conversation_id")
        meta = {META_PREFIX + field: getattr(context, field) for field in fields}
        # A lone surrogate must fail here: in the SDK's writer it would end everyone's connection.
        to_json([arguments, meta])
        try:
            async with self._in_use() as session:
                # Not Client.call_tool, which sends a call again after some answers.
                result = await session.call_tool(name, arguments, meta=cast(Any, meta))
        except Exception as error:
            failure = explained(self._config, error)
            if isinstance(error, MCPError) and error.code == types.INVALID_PARAMS:
                return ToolResult(str(failure), is_error=True)
            if self._config.url:  # Servers differ in how they say that a session is gone.
                self._retire()
            cause = f"{failure.cause.rstrip('.')}. The tool may still have acted."
            raise McpServerError(self._config.name, cause) from None
        return ToolResult(_text_of(result), result.is_error)

    async def close(self) -> None:
        self._life.cancel()
        await asyncio.wait([self._holder])

    async def _hold(self) -> None:
        """The SDK's contexts must be entered and left by one task."""
        try:
            with self._life:
                streams = transport(self._config, on_exit=self._retire)
                # A result that breaks its own output schema is still what the tool did.
                async with Client(streams, cache=None, validate_tool_results=False) as client:
                    self._session = client.session
                    self._settled.set()
                    await anyio.sleep_forever()
        except Exception as error:
            self._failure = explained(self._config, error)
        finally:
            self._session, self._is_retired = None, True
            self._settled.set()

    @asynccontextmanager
    async def _in_use(self) -> AsyncIterator[ClientSession]:
        self._users += 1
        self._set_deadline()
        try:
            await self._settled.wait()
            if self._session is None:
                raise self._failure
            yield self._session
        finally:
            self._users -= 1
            self._set_deadline()

    def _retire(self) -> None:
        """Take no more calls, and close once those under way have ended."""
        self._is_retired = True
        self._set_deadline()

    def _set_deadline(self) -> None:
        wait = math.inf if self._users else 0 if self._is_retired else IDLE_SECONDS
        self._life.deadline = anyio.current_time() + wait

    async def _every_page(self, session: ClientSession) -> list[types.Tool]:
        tools, cursor = [], None
        for _ in range(MAX_PAGES):
            page = await session.list_tools(params=types.PaginatedRequestParams(cursor=cursor))
            tools += page.tools
            if not (cursor := page.next_cursor):
                return tools
        raise McpServerError(self._config.name, f"lists more than {MAX_PAGES} pages of tools")


def _text_of(result: types.CallToolResult) -> str:
    parts = [_block_text(block) for block in result.content]
    has_text = any(isinstance(block, types.TextContent) and block.text for block in result.content)
    if result.structured_content is not None and not has_text:
        parts.insert(0, json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(filter(None, parts))


def _block_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return resource.text
        case types.EmbeddedResource():
            return f"[resource not shown: {block.resource.uri:.200}]"
        case types.ResourceLink():
            return f"[link to a resource: {block.uri:.200}]"
    return f"[{block.type} not shown: {block.mime_type:.200}]"
