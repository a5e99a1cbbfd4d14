"""The gateway's chores between calls, and what it tells of its health."""

import asyncio
import hmac
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress

import msgspec
from django import db
from django.conf import settings
from django.core.cache import cache

from runtime.gateway.admission import Rates
from runtime.gateway.http import Client
from runtime.gateway.watcher import SnapshotWatcher
from runtime.ledger import LedgerError
from runtime.ledger.store import Store
from telemetry import heartbeats
from telemetry.heartbeats import Status
from telemetry.metrics import exposition
from telemetry.outbox import Outbox

logger = logging.getLogger(__name__)

OWN_STATUS = "own-status"  # In the process's cache, for its dashboard.
_TEXT = [(b"content-type", b"text/plain; version=0.0.4; charset=utf-8")]


class Monitor:
    def __init__(self, watcher: SnapshotWatcher, store: Store, outbox: Outbox, rates: Rates):
        self._watcher, self._store, self._outbox, self._rates = watcher, store, outbox, rates
        self._jobs_ran_at = time.time()
        chores = {self._share_rates: 0.25, self._check: 1, self._report: heartbeats.EVERY_SECONDS}
        self._tasks = [asyncio.create_task(_repeat(*chore)) for chore in chores.items()]

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    def status(self) -> Status:
        outbox = self._outbox
        return Status(
            self._watcher.is_current, not self._store.failure, outbox.works, outbox.backlog()
        )

    async def health(self, client: Client) -> None:
        """Always 200, as calls are served also while the database or Redis is away."""
        status = self.status()
        state = {"status": "ok" if status.is_ok else "degraded"} | msgspec.to_builtins(status)
        headers = [(b"content-type", b"application/json")]
        await client.respond(200, headers, msgspec.json.encode(state))

    async def metrics(self, client: Client) -> None:
        if not (token := settings.LEVERS_METRICS_TOKEN):
            return await client.respond(404, _TEXT, b"Set LEVERS_METRICS_TOKEN to serve metrics.\n")
        if not hmac.compare_digest(client.bearer.encode(), token.encode()):
            problem = b"Send LEVERS_METRICS_TOKEN as `Authorization: Bearer`.\n"
            return await client.respond(401, [*_TEXT, (b"www-authenticate", b"Bearer")], problem)
        text = await asyncio.to_thread(_metrics, self.status(), self._jobs_ran_at)
        return await client.respond(200, _TEXT, text)

    async def _share_rates(self) -> None:
        with suppress(LedgerError):  # Then each process goes by its own count.
            await self._rates.share()

    async def _check(self) -> None:
        with suppress(LedgerError):
            await self._store.probe()
        cache.set(OWN_STATUS, self.status())

    async def _report(self) -> None:
        await asyncio.to_thread(self._write_heartbeat, self.status())

    def _write_heartbeat(self, status: Status) -> None:
        with suppress(db.Error), closing(db.connection):
            heartbeats.report(status)
            self._jobs_ran_at = heartbeats.jobs_last_ran().timestamp()


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        try:
            await chore()
        except Exception:
            logger.exception("A chore of the gateway failed")
        await asyncio.sleep(seconds)


def _metrics(status: Status, jobs_ran_at: float) -> bytes:
    backlog = status.outbox
    gauges = {
        "database_up": ("Whether the database answers.", status.database),
        "ledger_up": ("Whether the ledger can be written.", status.ledger),
        "outbox_waiting": ("Calls that are not yet in the database.", backlog.waiting),
        "outbox_oldest_seconds": ("How long the oldest has waited.", backlog.oldest_seconds),
        "outbox_rejected": ("Events that the database would not take.", backlog.rejected),
        "outbox_unrecorded": ("Calls that did not reach the outbox.", backlog.unrecorded),
        "jobs_last_run_timestamp_seconds": ("When a worker last caught up.", jobs_ran_at),
    }
    with closing(Outbox()) as outbox:
        return exposition(outbox, gauges)
