"""Times the gateway against a direct call to the same mock provider, on loopback.

One worker, routing enforced, forcing on, every call recorded, and the writer running beside it.
"""

import asyncio
import json
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import aiohttp
import psutil
import uvloop

from benchmarks import mock_provider
from benchmarks.installation import Installation, Server
from benchmarks.mock_provider import PATHS
from benchmarks.tables import percentile, print_table
from benchmarks.workload import FORCING, SIZES, keyword_map, requests

CALLS, SLICE, WARM_UP, CONCURRENCY, STREAMS = 2000, 100, 200, 32, 96


class Bench:
    def __init__(self, session: aiohttp.ClientSession, server: Server, provider_url: str) -> None:
        self._session, self._gateway_url, self._direct_url = session, server.url, provider_url
        self.gateway = psutil.Process(server.process.pid)
        [self._writer] = server.children("writer")
        self.calls = 0

    async def _send(self, url: str, bodies: Sequence[bytes], concurrency: int = 1) -> list[float]:
        waiting, milliseconds = iter(bodies), []

        async def work() -> None:
            for body in waiting:
                started = time.perf_counter()
                async with self._session.post(url, data=body, raise_for_status=True) as response:
                    await response.read()
                milliseconds.append((time.perf_counter() - started) * 1000)

        await asyncio.gather(*(work() for _ in range(concurrency)))
        self.calls += len(bodies) if url.startswith(self._gateway_url) else 0
        return milliseconds

    async def _cpu_when_idle(self) -> list[float]:
        """CPU milliseconds of the gateway and the writer, once the outbox is empty."""
        while True:
            async with self._session.get(f"{self._gateway_url}/healthz") as response:
                if not (await response.json())["outbox"]["waiting"]:
                    return [sum(p.cpu_times()[:2]) * 1000 for p in (self.gateway, self._writer)]
            await asyncio.sleep(0.02)

    async def calls_row(self, wire: str, size: str) -> list[object]:
        bodies = requests(wire, SIZES[size], CALLS)
        through, direct = self._gateway_url + PATHS[wire], self._direct_url + PATHS[wire]
        await self._send(through, bodies[:WARM_UP])
        before, slow, fast = await self._cpu_when_idle(), [], []
        for start in range(0, CALLS, SLICE):  # In turns, so that drift hits both alike.
            fast += await self._send(direct, bodies[start : start + SLICE])
            slow += await self._send(through, bodies[start : start + SLICE])
        cpu = [(b - a) / CALLS for a, b in zip(before, await self._cpu_when_idle(), strict=True)]
        started = time.perf_counter()
        await self._send(through, bodies * 3, CONCURRENCY)
        rate = 3 * CALLS / (time.perf_counter() - started)
        added = [percentile(slow, rank) - percentile(fast, rank) for rank in (50, 99)]
        figures = [percentile(fast, 50), *added, *cpu]
        kilobytes = f"{fmean(map(len, bodies)) / 1000:.0f} KB"
        return [wire, kilobytes, *(f"{figure:.2f}" for figure in figures), f"{rate:,.0f}"]

    async def streams_row(self, wire: str) -> list[object]:
        bodies, path = requests(wire, SIZES["6 KB"], STREAMS), PATHS[wire] + "?stream"
        fast = await self._send(self._direct_url + path, bodies, 8)
        before = await self._cpu_when_idle()
        slow = await self._send(self._gateway_url + path, bodies, 8)
        cpu = ((await self._cpu_when_idle())[0] - before[0]) / STREAMS
        return [wire, f"{percentile(fast, 50):.0f}", f"{percentile(slow, 50):.0f}", f"{cpu:.1f}"]


async def _measure(server: Server, provider_url: str, key: str) -> int:
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {key}"}) as session:
        bench = Bench(session, server, provider_url)
        await asyncio.sleep(3)  # The writer and the worker are still starting.
        heading = ["Format", "Request", "Direct, ms", "Added median, ms", "Added p99, ms"]
        heading += ["Gateway CPU, ms", "Writer CPU, ms", f"Calls/s at {CONCURRENCY}"]
        print_table(heading, [await bench.calls_row(wire, s) for wire in PATHS for s in SIZES])
        heading = ["Stream", "Direct, ms", "Through the gateway, ms", "Gateway CPU, ms"]
        print_table(heading, [await bench.streams_row(wire) for wire in PATHS])
        print(f"Gateway memory: {bench.gateway.memory_info().rss / 2**20:.0f} MiB")
        return bench.calls


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, mock_provider.running() as url:
        product = Installation(Path(scratch), {"MOCK_KEY": "none"})
        tenant = {"slug": "bench", "tool_routing_mode": "enforce"} | FORCING
        product.apply(
            providers=mock_provider.entries(url),
            tenants=[tenant | {"tool_trigger_keywords": keyword_map(100)}],
        )
        key = product.run("key", "bench").strip()
        with product.serving() as server:
            sent = uvloop.run(_measure(server, url, key))
        report = json.loads(product.run("report", "bench", "--json"))
        print(
            f"Sent {sent:,}; recorded {report['calls']:,}; narrowed {report['narrowed_calls']:,}."
        )
        if not sent == report["calls"] == report["narrowed_calls"]:
            raise SystemExit("The gateway did not do all the work that it was timed on.")


if __name__ == "__main__":
    main()
