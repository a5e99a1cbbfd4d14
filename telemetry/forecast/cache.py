"""A model of the providers' prompt caches that works on sizes, as no prompt's text is stored.

The simulator bills real prompts by the same published rules. It referees this, and shares no code.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

_LOOK_BACK_BLOCKS = 20  # From a breakpoint.


class Stretch(NamedTuple):
    """The start of a prompt, up to some point, that other conversations may share."""

    key: Hashable
    tokens: float
    lifetime: int  # Zero if nothing is cached at this point.


class Thread(NamedTuple):
    """A whole prompt, which only later calls of its own conversation can extend."""

    key: Hashable
    tokens: float
    lifetime: int
    place: int
    blocks: int = 0  # About how many it has, for a cache that works from breakpoints.


class Split(NamedTuple):
    uncached: float
    read: float
    written: float
    written_1h: float


class CacheModel:
    def __init__(self) -> None:
        self._expiries: dict[Hashable, float] = {}
        self._threads: dict[Hashable, tuple[float, Thread]] = {}

    def use(
        self,
        now: float,
        stretches: Sequence[Stretch],
        thread: Thread,
        minimum: int,
    ) -> Split:
        """Bill one call."""
        read = cached = long_lived = 0.0
        for key, tokens, lifetime in stretches:
            if lifetime and tokens >= minimum:
                read = tokens if self._expiries.get(key, 0) > now else read
                self._expiries[key], cached = now + lifetime, tokens
                long_lived = tokens if lifetime >= 3600 else long_lived
        if thread.lifetime and thread.tokens >= minimum:
            expiry, earlier = self._threads.get(thread.key, (0, thread))
            # A shorter or no later prompt has been trimmed, so the earlier one is not its start.
            extends = earlier.tokens <= thread.tokens and (
                earlier.place < thread.place or thread.place < 0
            )
            is_near = thread.blocks - earlier.blocks < _LOOK_BACK_BLOCKS
            if expiry > now and is_near and (extends or earlier == thread):
                read = max(read, earlier.tokens)
            self._threads[thread.key], cached = (now + thread.lifetime, thread), thread.tokens
            long_lived = cached if thread.lifetime >= 3600 else long_lived
        long_writes = max(0.0, long_lived - read)
        return Split(thread.tokens - cached, read, cached - read - long_writes, long_writes)
