"""The ledger of several instances."""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from runtime.ledger.file_store import FileStore
from runtime.ledger.store import LedgerError, lifetime_seconds

logger = logging.getLogger(__name__)

_PREFIX = b"levers:"
_TICKS, _TICK_SECONDS = 8, 0.25
Command = tuple[str | bytes | int, ...]


class _Patience:
    """Two seconds, in ticks, so that a large request that blocks our loop is not Redis's fault."""

    def __init__(self, timeout: asyncio.Timeout) -> None:
        self._timeout = timeout
        self._tick(_TICKS)

    def _tick(self, left: int) -> None:
        if left:
            self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick, left - 1)
        else:
            self._timeout.reschedule(0)

    def close(self) -> None:
        self._timer.cancel()


class RedisStore:
    """After a failure it refuses at once, so that no call waits, until a `probe` succeeds."""

    def __init__(self, url: str) -> None:
        # One more try, because a connection does not know that Redis has restarted.
        retry = Retry(NoBackoff(), 1, (exceptions.ConnectionError,))
        pool = BlockingConnectionPool.from_url(
            url, max_connections=32, timeout=None, socket_timeout=None, retry=retry
        )
        self._redis, self.failure = Redis.from_pool(pool), ""

    async def read(self, keys: Sequence[bytes]) -> list[bytes | None]:
        self._refuse_if_failing()
        if not keys:
            return []
        [values] = await self._send(("MGET", *(_PREFIX + key for key in keys)))
        return list(values)

    async def write(self, keys: Sequence[bytes], value: bytes, now: float) -> None:
        self._refuse_if_failing()
        await self._send(*(("SET", _PREFIX + key, value, "EX", lifetime_seconds()) for key in keys))

    async def count(self, minute: int, more: Mapping[str, int]) -> list[int]:
        self._refuse_if_failing()
        table = b"%bcalls:%d" % (_PREFIX, minute)
        additions = (("HINCRBY", table, name, amount) for name, amount in more.items())
        return (await self._send(*additions, ("EXPIRE", table, 120)))[:-1]

    async def probe(self) -> None:
        await self._send(("SET", _PREFIX + b"probe", b"", "EX", 60))
        self.failure = ""

    async def take_over(self, file: FileStore) -> None:
        """Move in what an instance noted before it had Redis, so that conversations go on."""
        for rows in file.hand_over():
            oldest = time.time() - lifetime_seconds()
            await self._send(
                *(
                    ("SET", _PREFIX + key, value, "NX", "EX", max(1, int(written_at - oldest)))
                    for key, written_at, value in rows
                )
            )

    async def aclose(self) -> None:
        await self._redis.aclose()

    def _refuse_if_failing(self) -> None:
        if self.failure:
            raise LedgerError(self.failure)

    async def _send(self, *commands: Command) -> list[Any]:
        batch = self._redis.pipeline(transaction=False)
        for command in commands:
            batch.execute_command(*command)
        try:
            async with asyncio.timeout(None) as timeout:
                with closing(_Patience(timeout)):
                    return await batch.execute()
        except (exceptions.RedisError, OSError) as error:
            if not self.failure:
                logger.warning("Calls go on without the ledger, as Redis fails: %r", error)
            # Only the kind: tenants can read this, and the message has Redis's address.
            self.failure = f"Redis failed with {type(error).__name__}"
            raise LedgerError(self.failure) from error
