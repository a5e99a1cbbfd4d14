"""Keeps the gateway's snapshot of the configuration fresh, away from the request path."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from django.db import connections

from levers.snapshot import Snapshot, refreshed

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
_STALE_SECONDS = 3


class SnapshotWatcher:
    def __init__(self) -> None:
        self.snapshot = Snapshot()
        self._loaded_at, self._is_failing = 0.0, False
        # Always the same thread, so that it keeps one database connection.
        self._thread = ThreadPoolExecutor(1, "snapshot")
        self._next_refresh = asyncio.Event()

    @property
    def is_current(self) -> bool:
        """A database that hangs gives no error to go by."""
        return not self._is_failing and time.monotonic() - self._loaded_at < _STALE_SECONDS

    async def start(self) -> None:
        """It waits for the database, and so leaves calls to the workers that have a snapshot."""
        await self._refresh()
        while self._is_failing:
            await asyncio.sleep(POLL_SECONDS)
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
            self.snapshot = refreshed(self.snapshot)
            self._loaded_at, self._is_failing = time.monotonic(), False
        except Exception as error:
            if not self._is_failing:
                logger.warning("Calls go on with the last known configuration: %r", error)
            self._is_failing = True
            connections.close_all()
