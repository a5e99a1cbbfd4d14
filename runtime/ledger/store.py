"""What all the gateway's processes share. Every method raises LedgerError when it fails."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from django.conf import settings


class LedgerError(Exception):
    pass


class Store(Protocol):
    failure: str  # The last one, until a `probe` succeeds.

    async def read(self, keys: Sequence[bytes]) -> list[bytes | None]: ...

    async def write(self, keys: Sequence[bytes], value: bytes, now: float) -> None: ...

    async def count(self, minute: int, more: Mapping[str, int]) -> list[int]:
        """Add to each name's count for that minute, and return the sums."""

    async def probe(self) -> None:
        """Write something, as nothing less finds a store that is full."""

    async def aclose(self) -> None: ...


def lifetime_seconds() -> int:
    return int(settings.LEVERS_LEDGER_DAYS) * 24 * 3600
