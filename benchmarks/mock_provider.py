"""A provider that answers at once and reads nothing, so that it is much faster than the gateway."""

import asyncio
import json
import multiprocessing
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import httptools
import uvloop

from runtime.simulator import Say, Simulator

PATHS = {"messages": "/v1/messages", "chat": "/v1/chat/completions", "responses": "/v1/responses"}
MODELS = {"messages": "claude-sonnet-4-6", "chat": "gpt-5.4", "responses": "gpt-5.4"}
STREAM_WORDS, STREAM_PAUSE = 100, 0.005
_SERIAL = b"00000000"


def _canned(wire: str, *, stream: bool) -> list[bytes]:
    simulator = Simulator()
    simulator.script(Say(_SERIAL.decode() + " word" * (STREAM_WORDS - 1 if stream else 40)))
    prompt = [{"role": "user", "content": "Hello"}]
    body: dict[str, Any] = {"model": MODELS[wire], "stream": stream}
    body |= {"input": prompt} if wire == "responses" else {"messages": prompt}
    body |= {"max_tokens": 1000} if wire == "messages" else {}
    headers = {"anthropic-version": "2023-06-01"}
    return simulator.respond("POST", PATHS[wire], headers, json.dumps(body).encode()).chunks


class _Connection(asyncio.Protocol):
    serials = count()
    replies = {
        (path + suffix).encode(): _canned(wire, stream=bool(suffix))
        for wire, path in PATHS.items()
        for suffix in ("", "?stream")
    }

    def connection_made(self, transport: Any) -> None:
        self._transport, self._parser = transport, httptools.HttpRequestParser(self)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_url(self, url: bytes) -> None:
        """`?stream` asks for a stream, and `?stream=S` for S seconds between its chunks."""
        target, _, pause = url.partition(b"=")
        self._chunks, self._pause = self.replies[target], float(pause or STREAM_PAUSE)

    def on_message_complete(self) -> None:
        if len(self._chunks) > 1:
            self._task = asyncio.create_task(self._stream())
            return
        # Each reply differs, as real ones do, so that each adds to the ledger.
        body = self._chunks[0].replace(_SERIAL, b"%08d" % next(self.serials))
        head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
        self._transport.write(head % len(body) + body)

    async def _stream(self) -> None:
        self._transport.write(
            b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n"
            b"transfer-encoding: chunked\r\n\r\n"
        )
        serial = b"%08d" % next(self.serials)
        for canned in self._chunks:
            await asyncio.sleep(self._pause)
            if self._transport.is_closing():
                return
            chunk = canned.replace(_SERIAL, serial)
            self._transport.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self._transport.write(b"0\r\n\r\n")


def _serve(listener: socket.socket) -> None:
    async def run() -> None:
        server = await asyncio.get_running_loop().create_server(
            _Connection, sock=listener, backlog=2048
        )
        await server.serve_forever()

    uvloop.run(run())


@contextmanager
def running() -> Iterator[str]:
    """In a process of its own. Yields its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.get_context("spawn").Process(target=_serve, args=[listener])
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.kill()


def entries(url: str) -> list[dict[str, str]]:
    """For a composition file. The gateway needs MOCK_KEY set."""
    address = {"base_url": url, "api_key_env": "MOCK_KEY"}
    return [{"name": kind, "kind": kind} | address for kind in ("anthropic", "openai")]
