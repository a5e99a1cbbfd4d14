"""Token counts, in kinds that never overlap."""

from msgspec import Struct

TOKEN_KINDS = ("uncached", "cache_read", "cache_write", "output")
_MOST_COUNTED = 100_000_000


class Usage(Struct, frozen=True, omit_defaults=True):
    uncached: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    cache_write_1h: int = 0  # The part of `cache_write` that is billed at the one-hour rate.
    web_searches: int = 0
    service_tier: str = ""
    speed: str = ""

    @property
    def prompt(self) -> int:
        return self.uncached + self.cache_read + self.cache_write

    @property
    def is_possible(self) -> bool:
        """Other counts would give a negative bill, or overflow the sums that they are added to."""
        inputs = self.uncached, self.cache_read, self.cache_write, self.cache_write_1h
        counts = *inputs, self.output, self.web_searches
        return min(counts) >= 0 and max(counts) <= _MOST_COUNTED
