"""The SDKs' clients. They live on the background loop, as a connection belongs to one loop."""

import asyncio
import os
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib import import_module
from types import ModuleType
from typing import Any

import httpx2

from runtime import background

_CLIENT_CLASSES = {"anthropic": "AsyncAnthropic", "openai": "AsyncOpenAI"}
# The SDKs add others from the environment: the organisation, the project and custom headers.
_PLAIN_HEADERS = ("accept", "content-type", "user-agent", "anthropic-version")


@dataclass(frozen=True, slots=True)
class Connection:
    vendor: str
    api_root: str
    key: str = field(repr=False)
    trusts_environment: bool
    max_retries: int
    transport: httpx2.AsyncBaseTransport | None


@dataclass(frozen=True, slots=True)
class _Client:
    sdk: ModuleType
    api: Any
    headers: dict[str, object]


class StatusError(Exception):
    def __init__(self, status: int, body: object) -> None:
        super().__init__(status)
        self.status, self.body = status, body


async def stream_events(
    connection: Connection, path: str, body: bytes, beta: str = ""
) -> AsyncGenerator[str]:
    """Each event's data, on the caller's loop. Raises StatusError or httpx2.RequestError."""
    loop = asyncio.get_running_loop()
    arrived: asyncio.Queue[str | Exception | None] = asyncio.Queue()

    def deliver(item: str | Exception | None) -> None:
        with suppress(RuntimeError):  # The caller has left, and closed its loop.
            loop.call_soon_threadsafe(arrived.put_nowait, item)

    async def run() -> None:
        try:
            await _post(connection, path, body, beta, deliver)
            deliver(None)
        except Exception as error:
            deliver(error)

    call = background.submit(run())
    try:
        while (item := await arrived.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        call.cancel()


async def _post(
    connection: Connection, path: str, body: bytes, beta: str, deliver: Callable[[str], None]
) -> None:
    # Other calls may be waiting for the same client, so cancelling this one must not reach it.
    client = await asyncio.shield(asyncio.wrap_future(_client(os.getpid(), connection)))
    try:
        # The typed methods would walk the whole history, and build a model of every event.
        response = await client.api.post(
            path,
            cast_to=httpx2.Response,
            content=body,
            stream=True,
            options={"headers": client.headers | ({"anthropic-beta": beta} if beta else {})},
        )
        async with aclosing(response):
            # The last event of a Responses stream repeats the whole reply, and the tools.
            async for event in httpx2.EventSource(response, max_event_size=None):
                if event.data:
                    deliver(event.data)
    except client.sdk.APIStatusError as error:
        raise StatusError(error.status_code, error.body) from None
    except client.sdk.APIConnectionError as error:
        cause = error.__cause__
        if isinstance(cause, httpx2.RequestError):
            raise cause from None
        raise httpx2.TransportError(str(cause or error)) from error


@lru_cache(maxsize=256)
def _client(pid: int, connection: Connection) -> Future[_Client]:
    """By process, because a fork must not use its parent's sockets."""
    return _builder(pid).submit(_build, pid, connection)


@cache
def _builder(pid: int) -> ThreadPoolExecutor:
    """Importing an SDK takes seconds, which would stall the calls that are under way."""
    return ThreadPoolExecutor(1, thread_name_prefix="levers-sdk")


def _build(pid: int, connection: Connection) -> _Client:
    sdk = import_module(connection.vendor)
    api = getattr(sdk, _CLIENT_CLASSES[connection.vendor])(
        api_key=connection.key or "none",  # Given no key, an SDK looks for one of its own.
        base_url=connection.api_root,
        max_retries=connection.max_retries,
        http_client=_http(connection.transport) if connection.transport else _network(pid),
    )
    headers: dict[str, object] = {}
    if not connection.trusts_environment:
        extras = (name for name in api.default_headers if name.lower() not in _PLAIN_HEADERS)
        headers = {name.lower(): sdk.omit for name in extras}
        headers["authorization"] = f"Bearer {connection.key}" if connection.key else sdk.omit
    return _Client(sdk, api, headers)


@cache
def _network(pid: int) -> httpx2.AsyncClient:
    """One pool for all clients, so that forgetting a client leaves no socket open."""
    return _http(None)


def _http(transport: httpx2.AsyncBaseTransport | None) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        transport=transport,
        follow_redirects=False,
        # With a limit, one tenant's slow provider would make the others queue.
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=100),
        # A cookie would pass from tenant to tenant.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )
