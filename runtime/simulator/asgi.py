"""The simulator over HTTP, with real pauses and real broken connections."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias

from runtime.simulator.provider import SimulatedReply, Simulator

Receive: TypeAlias = Callable[[], Awaitable[Mapping[str, Any]]]
Send: TypeAlias = Callable[[dict[str, Any]], Awaitable[None]]


class SimulatorApp:
    """A raw ASGI app; run it with lifespan off. `hangups` counts clients that left early."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self.hangups = 0

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        body = await _read_body(receive)
        if body is None:
            self.hangups += 1
            return
        reply = self.simulator.respond(scope["method"], scope["path"], _headers(scope), body)
        # With the body read, the only message left to receive is the disconnect.
        disconnect = asyncio.ensure_future(receive())
        try:
            await self._deliver(reply, send, disconnect)
        finally:
            disconnect.cancel()

    async def _deliver(
        self, reply: SimulatedReply, send: Send, disconnect: asyncio.Future[Any]
    ) -> None:
        headers = [(name.encode(), value.encode()) for name, value in reply.headers.items()]
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        for index, chunk in enumerate(reply.chunks):
            if index and reply.pause:
                await asyncio.wait([disconnect], timeout=reply.pause)
            if disconnect.done():
                self.hangups += 1
                return
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        # The server closes the connection when an app returns with its response unfinished.
        if not reply.drops:
            await send({"type": "http.response.body", "body": b""})


async def _read_body(receive: Receive) -> bytes | None:
    parts = []
    while (message := await receive())["type"] == "http.request":
        parts.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(parts)
    return None


def _headers(scope: Mapping[str, Any]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in scope["headers"]:
        name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
        headers[name] = f"{headers[name]},{value}" if name in headers else value
    return headers
