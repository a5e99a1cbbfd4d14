"""Keeps the gateway's snapshot of the configuration fresh, away from the request path."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from django.db import connections

from levers.snapshot import Snapshot, refreshed

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25


class SnapshotWatcher:
    def __init__(self) -> None:
        self.snapshot = Snapshot()
        self.is_current = True
        # Always the same thread, so that it keeps one database connection.
        self._thread = ThreadPoolExecutor(1, "snapshot")
        self._next_refresh = asyncio.Event()

    async def start(self) -> None:
        await self._refresh()
        self._task = asyncio.create_task(self._poll())

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.get_running_loop().run_in_executor(self._thread, connections.close_all)
        self._thread.shutdown()

    async def wait_for_refresh(self) -> None:
        """Wait for a refresh that starts after now, so that a key works the moment it is made."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._next_refresh.wait(), timeout=1.5)

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await self._refresh()

    async def _refresh(self) -> None:
        done, self._next_refresh = self._next_refresh, asyncio.Event()
        await asyncio.get_running_loop().run_in_executor(self._thread, self._load)
        done.set()

    def _load(self) -> None:
        try:
            self.snapshot, self.is_current = refreshed(self.snapshot), True
        except Exception as error:
            if self.is_current:
                logger.warning("Calls go on with the last known configuration: %r", error)
            self.is_current = False
            connections.close_all()
