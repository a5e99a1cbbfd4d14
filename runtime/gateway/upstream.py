"""All outbound HTTP: addresses, credentials, timeouts. It never retries and never follows."""

import asyncio
import errno
import logging
import urllib.request
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial

import aiohttp
from aiohttp.client_proto import ResponseHandler
from yarl import URL

from levers.core.providers import ProviderConfig
from runtime.gateway.errors import GatewayError
from runtime.simulator import SimulatedReply, Simulator

logger = logging.getLogger(__name__)

Headers = list[tuple[str, str]]

# Long, so that the caller's own timeout is the one that counts: hanging up cancels the call.
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=3600)
# Many servers close an idle connection at 5 seconds, and a call sent just then would fail.
_IDLE_SECONDS = 4


@dataclass(slots=True)
class Answer:
    status: int
    headers: Iterable[tuple[bytes, bytes]]
    is_stream: bool
    chunks: AsyncIterator[bytes]
    close: Callable[[], object]


def failure(provider: ProviderConfig, error: Exception) -> GatewayError:
    if isinstance(error, TimeoutError):
        message = f"Provider {provider.name!r} did not answer in time."
        return GatewayError(504, message, retryable=True)
    # The operator gets the details. They hold the provider's address, which is not the caller's.
    logger.warning("The connection to provider %s failed: %s", provider.name, error)
    cause = errno.errorcode.get(getattr(error, "errno", 0), type(error).__name__)
    message = f"The connection to provider {provider.name!r} failed ({cause})."
    return GatewayError(502, message, retryable=True)


@lru_cache(maxsize=1024)
def _address(provider: ProviderConfig, target: str) -> tuple[URL, str | None]:
    """The URL and its proxy. aiohttp's own `trust_env` would cost a thread hop on every call."""
    url = URL(str(URL(provider.api_root)).rstrip("/") + target, encoded=True)
    is_direct = urllib.request.proxy_bypass(url.host or "")
    return url, None if is_direct else urllib.request.getproxies().get(url.scheme)


class _AbortingHandler(ResponseHandler):
    def close(self) -> None:
        """A polite close would hold a request's body for as long as a hung provider ignores it."""
        self.abort()


class Upstreams:
    """Made on the event loop that uses it."""

    def __init__(self) -> None:
        self._simulator = Simulator()
        # With a limit, one tenant's slow provider would make the others queue.
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS)
        handler: type[ResponseHandler] = _AbortingHandler
        connector._factory = partial(handler, asyncio.get_running_loop())
        self._session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),  # A cookie would pass from tenant to tenant.
            timeout=_TIMEOUT,
        )

    async def close(self) -> None:
        await self._session.close()

    async def send(
        self, provider: ProviderConfig, method: str, target: str, headers: Headers, body: bytes
    ) -> Answer:
        """`target` is the path after `/v1`, with its query. Raises ClientError or TimeoutError."""
        if provider.kind == "simulator":
            path = "/v1" + target.partition("?")[0]
            return _simulated(self._simulator.respond(method, path, dict(headers), body))
        url, proxy = _address(provider, target)
        response = await self._session.request(
            method, url, headers=headers, data=body or None, proxy=proxy, allow_redirects=False
        )
        is_stream = response.headers.get("content-type", "").startswith("text/event-stream")
        chunks = response.content.iter_any()
        return Answer(response.status, response.raw_headers, is_stream, chunks, response.release)


def _simulated(reply: SimulatedReply) -> Answer:
    async def chunks() -> AsyncIterator[bytes]:
        for chunk in reply.chunks:
            yield chunk
            await asyncio.sleep(0)

    headers = [(name.encode(), value.encode()) for name, value in reply.headers.items()]
    is_stream = reply.headers["content-type"].startswith("text/event-stream")
    return Answer(reply.status, headers, is_stream, chunks(), lambda: None)
