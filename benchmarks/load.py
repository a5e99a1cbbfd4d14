"""Clients that keep talking through whichever gateways answer, and note what they were told."""

import asyncio
import json
import random
import re
import threading
from collections import Counter
from collections.abc import Sequence
from itertools import count, cycle
from typing import Self

import aiohttp
import uvloop

from benchmarks.mock_provider import MODELS, PATHS
from benchmarks.workload import SIZES, ask, tools

_SIZE = SIZES["6 KB"]
_TURNS = 4
_TEXT = re.compile(rb'"(?:text|content)": ?"([^"]*)"')
_ENDINGS = {"messages": b'"message_stop"', "chat": b"[DONE]"}


class Load:
    """Each turn of a conversation goes to the next gateway."""

    def __init__(
        self, urls: Sequence[str], key: str, *, streams: int, chunk_seconds: float, others: int
    ) -> None:
        self._urls, self._key, self._chunk_seconds = urls, key, chunk_seconds
        self._kinds = [True] * streams + [False] * others
        self.completed: list[str] = []  # The turn of each reply that came whole.
        self.failures = Counter[str]()
        self.open_streams, self._is_stopping = 0, False
        self._thread = threading.Thread(target=lambda: uvloop.run(self._run()), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._is_stopping = True
        self._thread.join()

    async def _run(self) -> None:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers={"x-api-key": self._key},
            timeout=aiohttp.ClientTimeout(sock_read=60),
        ) as self._session:
            await asyncio.gather(*map(self._client, count(), self._kinds))

    async def _client(self, number: int, streams: bool) -> None:
        wire, urls = list(_ENDINGS)[number % 2], cycle(random.sample(self._urls, len(self._urls)))
        fixed = {"model": MODELS[wire], "tools": tools(wire, _SIZE), "stream": streams}
        path = PATHS[wire] + (f"?stream={self._chunk_seconds}" if streams else "")
        history: list[dict[str, str]] = []
        await asyncio.sleep(random.random() * self._chunk_seconds * 100)  # Out of step.
        while not self._is_stopping:
            asked = [*history, {"role": "user", "content": ask(_SIZE)}]
            body = json.dumps(fixed | {"messages": asked})
            if said := await self._call(next(urls) + path, body, wire, streams):
                answered = [*asked, {"role": "assistant", "content": said}]
                history = answered if len(answered) < 2 * _TURNS else []
            if not (said and streams):
                await asyncio.sleep(0.1)

    async def _call(self, url: str, body: str, wire: str, streams: bool) -> str:
        """The reply's text, or nothing if it did not come whole."""
        try:
            async with self._session.post(url, data=body) as response:
                self.open_streams += streams
                try:
                    reply = await response.read()
                finally:
                    self.open_streams -= streams
        except (aiohttp.ClientError, TimeoutError) as error:
            self.failures[type(error).__name__] += 1
            return ""
        if response.status != 200 or (streams and _ENDINGS[wire] not in reply[-100:]):
            self.failures[f"status {response.status}"] += 1
            return ""
        self.completed.append(response.headers["x-levers-turn"])
        return b"".join(_TEXT.findall(reply)).decode()
