"""Keeps one tenant's calls from taking what the others need: a key's rate, and memory."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from levers.snapshot import LiveKey
from runtime.gateway.errors import GatewayError
from runtime.ledger.store import Store

_MB = 1024 * 1024
TENANT_BYTES = 512 * _MB
PROCESS_BYTES = 2048 * _MB
ASSURED_BYTES = 16 * _MB  # A tenant has this much, whatever the others hold.
CALL_BYTES = 64 * 1024  # For its buffers and objects, besides its bodies.


class Rates:
    """Counts each key's calls by the minute. No call waits for the count that processes share."""

    def __init__(self, store: Store) -> None:
        self._store, self._minute = store, 0
        self._used, self._unshared = Counter[str](), Counter[str]()

    def admit(self, key: LiveKey, now: float) -> None:
        if (minute := int(now // 60)) != self._minute:
            self._minute, self._used, self._unshared = minute, Counter(), Counter()
        if self._used[key.digest] >= key.requests_per_minute:
            message = f"This gateway key allows {key.requests_per_minute:,} requests a minute."
            raise GatewayError(429, message, retry_after=math.ceil(60 - now % 60))
        self._used[key.digest] += 1
        self._unshared[key.digest] += 1

    async def share(self) -> None:
        """Tell the other processes of this one's calls, and learn of theirs."""
        used, unshared, told = self._used, self._unshared, dict(self._unshared)
        if told:
            sums = await self._store.count(self._minute, told)
            unshared -= Counter(told)  # More may have come meanwhile.
            for digest, total in zip(told, sums, strict=True):
                used[digest] = total + unshared[digest]


class Room:
    """The bytes that open calls hold in this process."""

    def __init__(self) -> None:
        self.by_tenant, self.total = Counter[int](), 0

    @contextmanager
    def holding(self, tenant_id: int) -> Iterator["Holding"]:
        holding = Holding(self, tenant_id)
        try:
            holding.admit(CALL_BYTES)
            yield holding
        finally:
            holding.add(-holding.size)


class Holding:
    __slots__ = ("_room", "_tenant_id", "size")

    def __init__(self, room: Room, tenant_id: int) -> None:
        self._room, self._tenant_id, self.size = room, tenant_id, 0

    def admit(self, more: int) -> None:
        own = self._room.by_tenant[self._tenant_id] + more
        is_crowded = own > ASSURED_BYTES and self._room.total + more > PROCESS_BYTES
        if more and (own > TENANT_BYTES or is_crowded):
            message = "This tenant has too many calls open at once. Try again when some have ended."
            raise GatewayError(429, message, retry_after=1)
        self.add(more)

    def add(self, more: int) -> None:
        """For a reply, which has been paid for and so is never refused."""
        self.size += more
        self._room.total += more
        self._room.by_tenant[self._tenant_id] += more
