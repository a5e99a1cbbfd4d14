import asyncio
from collections.abc import Sequence
from contextlib import aclosing, suppress

from django.conf import settings

from runtime.ledger.entries import Entry, decode, encode
from runtime.ledger.file_store import FileStore
from runtime.ledger.store import LedgerError, Store


def configured_store() -> Store:
    if not settings.LEVERS_REDIS_URL:
        return FileStore()
    from runtime.ledger.redis_store import RedisStore  # Its import takes a tenth of a second.

    return RedisStore(settings.LEVERS_REDIS_URL)


def move_file_to_redis() -> None:
    """So that conversations from before there was a Redis go on. Or else at the next start."""
    from runtime.ledger.redis_store import RedisStore

    async def move() -> None:
        redis = RedisStore(settings.LEVERS_REDIS_URL)
        async with aclosing(FileStore()) as file, aclosing(redis):
            await redis.take_over(file)

    with suppress(LedgerError):
        asyncio.run(move())


class Ledger:
    def __init__(self, store: Store) -> None:
        self.store = store

    async def find(self, key: bytes) -> Entry | None:
        return (await self.find_all([key]))[0]

    async def find_all(self, keys: Sequence[bytes]) -> list[Entry | None]:
        return [decode(value) if value else None for value in await self.store.read(keys)]

    async def remember(self, keys: Sequence[bytes], entry: Entry, now: float) -> None:
        if keys:
            await self.store.write(keys, encode(entry), now)
