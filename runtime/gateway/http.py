"""The client's side of a call, over raw ASGI."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from levers.core.wire import WireFormat
from levers.models import GatewayKey
from runtime.gateway.admission import Holding
from runtime.gateway.errors import GatewayError

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
RawHeaders = list[tuple[bytes, bytes]]

MAX_BODY_BYTES = 128 * 1024 * 1024  # The most that a provider takes.
BODY_SILENCE_SECONDS = 60
_SLICE_BYTES = 256 * 1024

_ONE_HOP = """connection keep-alive te trailer transfer-encoding upgrade proxy-authorization
    proxy-authenticate proxy-connection content-length"""
# The provider's key is the operator's. A tenant may neither choose whom it bills nor learn that.
_ACCOUNT = "openai-organization openai-project anthropic-organization-id anthropic-workspace-id"
_NOT_FOR_PROVIDER = frozenset(
    f"""{_ONE_HOP} {_ACCOUNT} host authorization x-api-key api-key cookie accept-encoding expect
    content-type forwarded x-forwarded-for x-forwarded-host x-forwarded-proto x-real-ip""".split()
)
_NOT_FOR_CLIENT = frozenset(
    f"""{_ONE_HOP} {_ACCOUNT} content-encoding set-cookie date server alt-svc
    strict-transport-security x-levers-turn""".encode().split()
)


class HungUpError(Exception):
    """The client left before it had sent its request."""


class Client:
    __slots__ = (
        "_header_list",
        "_receive",
        "_send",
        "extra_headers",
        "headers",
        "holding",
        "method",
        "target",
    )

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._receive, self._send = receive, send
        self._header_list = [
            (name.decode("latin-1"), value.decode(errors="replace"))
            for name, value in scope["headers"]
        ]
        self.headers: dict[str, str] = dict(self._header_list)
        self.method: str = scope["method"]
        path, query = scope["raw_path"].partition(b"/v1")[2], scope["query_string"]
        if (prefix := GatewayKey.PREFIX.encode()) in query:
            query = b"&".join(part for part in query.split(b"&") if prefix not in part)
        self.target: str = (path + b"?" + query if query else path).decode("latin-1")
        self.extra_headers: RawHeaders = []
        self.holding: Holding  # Once it is known whose call this is.

    @property
    def bearer(self) -> str:
        return self.headers.get("authorization", "").rpartition(" ")[2]

    def headers_for_provider(self, beta: str = "") -> list[tuple[str, str]]:
        forwarded = [
            (name, value)
            for name, value in self._header_list
            if name not in _NOT_FOR_PROVIDER
            and not name.startswith("x-levers-")
            and GatewayKey.PREFIX not in value  # Some clients repeat the key under another name.
        ]
        if beta:
            betas = [value for name, value in forwarded if name == "anthropic-beta" and value]
            forwarded = [header for header in forwarded if header[0] != "anthropic-beta"]
            names = betas if beta in ",".join(betas) else [*betas, beta]
            forwarded.append(("anthropic-beta", ",".join(names)))
        return [*forwarded, ("content-type", "application/json")]

    async def read_body(self) -> bytes:
        parts: list[bytes] = []
        expected, received, admitted = int(self.headers.get("content-length", 0)), 0, 0
        has_more = True
        while (size := max(expected, received)) <= MAX_BODY_BYTES:
            self.holding.admit(size - admitted)
            admitted = size
            if not has_more:
                return b"".join(parts)
            message = await self._next_part()
            parts.append(message["body"])
            received, has_more = received + len(parts[-1]), message.get("more_body", False)
        raise GatewayError(413, f"The request is larger than {MAX_BODY_BYTES >> 20} MB.")

    async def _next_part(self) -> Mapping[str, Any]:
        try:
            async with asyncio.timeout(BODY_SILENCE_SECONDS):
                message = await self._receive()
        except TimeoutError:
            self.extra_headers.append((b"connection", b"close"))
            problem = f"No more of the request's body came for {BODY_SILENCE_SECONDS} seconds."
            raise GatewayError(408, problem, retryable=True) from None
        if message["type"] == "http.disconnect":
            raise HungUpError
        return message

    async def wait_for_hang_up(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def start(
        self, status: int, headers: Iterable[tuple[bytes, bytes]], length: int | None = None
    ) -> None:
        kept = [(name, value) for name, value in headers if name.lower() not in _NOT_FOR_CLIENT]
        if length is not None:
            kept.append((b"content-length", b"%d" % length))
        await self._send(
            {"type": "http.response.start", "status": status, "headers": kept + self.extra_headers}
        )

    async def write(self, body: bytes, *, more: bool = False) -> None:
        await self._send({"type": "http.response.body", "body": body, "more_body": more})

    async def respond(
        self, status: int, headers: Iterable[tuple[bytes, bytes]], body: bytes
    ) -> None:
        await self.start(status, headers, len(body))
        # The server waits for a slow client only between writes, and till then the body counts.
        last = max(0, len(body) - _SLICE_BYTES)
        for start in range(0, last, _SLICE_BYTES):
            await self.write(body[start : min(last, start + _SLICE_BYTES)], more=True)
        await self.write(body[last:])

    async def refuse(self, wire: WireFormat, error: GatewayError) -> None:
        headers = [
            (b"content-type", b"application/json"),
            (b"x-should-retry", b"true" if error.retryable else b"false"),
        ]
        if error.retry_after:
            headers.append((b"retry-after", b"%d" % error.retry_after))
        await self.respond(error.status, headers, wire.error_body(error.status, error.message))
