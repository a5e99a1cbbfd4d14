"""Reaching an MCP server, and saying why it could not be reached."""

import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from http import HTTPStatus
from typing import Any, TextIO, cast

import anyio
import httpx2
from mcp import MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import ValidationError

from levers.core.mcp_servers import McpServerConfig
from levers.core.validation import problems_in
from runtime.tools.errors import McpServerError

Streams = tuple[Any, Any]

_MAX_EVENT_BYTES = 16 * 2**20  # The SDK's 1 MiB would lose a short text that comes with an image.
_MAX_CAUSE_CHARS = 2_000
_MIN_SECRET_CHARS = 8  # A shorter value is a setting, and masking it would garble the message.
# The SDK words all statuses alike. Others are left to it, as they may mean an older protocol.
_REFUSALS = {401, 403, 429, 502, 503, 504}


def transport(
    config: McpServerConfig, on_exit: Callable[[], None]
) -> AbstractAsyncContextManager[Streams]:
    return _over_http(config) if config.url else _over_stdio(config, on_exit)


@asynccontextmanager
async def _over_stdio(
    config: McpServerConfig, on_exit: Callable[[], None]
) -> AsyncIterator[Streams]:
    program, *arguments = config.command
    environment = {name: _variable(config, name) for name in config.pass_env}
    child = StdioServerParameters(command=program, args=arguments, env=environment, cwd=config.cwd)
    sender, receiver = anyio.create_memory_object_stream[object]()
    # Celery replaces sys.stderr with an object that a child cannot inherit.
    async with (
        sender,
        receiver,
        stdio_client(child, errlog=cast(TextIO, sys.__stderr__)) as (output, requests),
        anyio.create_task_group() as group,
    ):

        async def relay() -> None:
            """The SDK reports a dead child only by failing a call, which we may not repeat."""
            with sender, suppress(anyio.BrokenResourceError):
                async for message in output:
                    await sender.send(message)
            on_exit()

        group.start_soon(relay)
        yield receiver, requests
        group.cancel_scope.cancel()


@asynccontextmanager
async def _over_http(config: McpServerConfig) -> AsyncIterator[Streams]:
    headers = {}
    if config.token_env:
        token = _variable(config, config.token_env).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise McpServerError(config.name, f"needs one line of ASCII in {config.token_env}")
        headers["Authorization"] = f"Bearer {token}"
    hooks = {"response": [_raise_refusal]}
    async with (
        # Listing and calling each have a deadline of their own.
        httpx2.AsyncClient(headers=headers, timeout=None, event_hooks=hooks) as http,
        streamable_http_client(
            config.url,
            http_client=http,
            max_sse_event_size=_MAX_EVENT_BYTES,
            keep_open_on_network_error=True,  # Or one failed call would end those beside it.
        ) as streams,
    ):
        yield streams


def _variable(config: McpServerConfig, name: str) -> str:
    if name not in os.environ:
        raise McpServerError(
            config.name, f"needs the environment variable {name}, which is not set"
        )
    return os.environ[name]


class _RefusedError(httpx2.RequestError):
    def __init__(self, status: int) -> None:
        super().__init__(f"HTTP {status} {HTTPStatus(status).phrase}")
        self.is_about_token = status in (401, 403)


async def _raise_refusal(response: httpx2.Response) -> None:
    if response.status_code in _REFUSALS:
        raise _RefusedError(response.status_code)


def explained(config: McpServerConfig, error: BaseException) -> McpServerError:
    """Raise it `from None`, because the original may quote a header."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ConnectionClosedError) and error.__cause__:
        error = error.__cause__
    cause = _cause(config, error)
    for name in (*config.pass_env, config.token_env):
        if len(secret := os.environ.get(name, "").strip()) >= _MIN_SECRET_CHARS:
            cause = cause.replace(secret, f"${name}")
    return McpServerError(config.name, cause[:_MAX_CAUSE_CHARS])


def _cause(config: McpServerConfig, error: BaseException) -> str:
    match error:
        case McpServerError():
            return error.cause
        case _RefusedError(is_about_token=True):
            hint = f"check the token in {config.token_env}" if config.token_env else "set token_env"
            return f"answered {error}; {hint}"
        case _RefusedError():
            return f"answered {error}"
        case httpx2.ConnectError():  # Some servers keep a key in the path, so that is left out.
            return f"is unreachable at {httpx2.URL(config.url).netloc.decode()}: {error}"
        case httpx2.RequestError():
            return f"dropped the connection ({type(error).__name__})"
        case OSError() if config.command:
            return f"could not be started: {error.strerror}: {error.filename!r}"
        case ConnectionClosedError() if config.command:
            return "exited before it answered; what it printed is on this process's standard error"
        case ConnectionClosedError():
            return "dropped the connection"
        case SessionNotFoundError():
            return "has restarted or ended the session"
        case MCPError():
            return f"gave an error: {error}"
        case ValidationError():
            return f"gave an answer that is not valid MCP: {problems_in(error)[0]}"
    return f"failed with {type(error).__name__}: {error}"
