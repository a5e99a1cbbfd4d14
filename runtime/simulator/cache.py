"""Prompt caching by each provider's rules. Only digests are kept, never prompts."""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from runtime.simulator.steps import Tokens
from runtime.simulator.wire import BYTES_PER_TOKEN, canonical, count_tokens

FIVE_MINUTES, HALF_AN_HOUR, ONE_HOUR = 300, 1800, 3600
_MOST_ENTRIES = 100_000
_LOOK_BACK = 20
_OPENAI_MINIMUM = 1024
_OPENAI_STEP = 128 * BYTES_PER_TOKEN


@dataclass(frozen=True)
class Usage(Tokens):
    cache_write_1h: int = 0

    @property
    def prompt(self) -> int:
        return self.uncached + self.cache_read + self.cache_write


class Prefix(NamedTuple):
    digest: bytes
    tokens: int


class Breakpoint(NamedTuple):
    block: int
    ttl: int


class Prompt:
    """A prompt as the series of its prefixes, one for each block."""

    def __init__(self, settings: object) -> None:
        self._hash = hashlib.sha256(canonical(settings))
        self._size = 0
        self.prefixes: list[Prefix] = []

    @property
    def tokens(self) -> int:
        return count_tokens(self._size)

    def add(self, block: bytes, size: int | None = None) -> None:
        self._hash.update(block)
        self._size += len(block) if size is None else size
        self.prefixes.append(Prefix(self._hash.digest(), count_tokens(self._size)))

    def add_hidden(self, settings: object, tokens: int) -> None:
        """Something that is no block, yet is billed and sets all later prefixes apart."""
        self._hash.update(canonical(settings))
        self._size += tokens * BYTES_PER_TOKEN


class PromptCache:
    def __init__(self) -> None:
        self._entries: OrderedDict[bytes, tuple[float, int]] = OrderedDict()

    def bill_anthropic(
        self, prompt: Prompt, breakpoints: Sequence[Breakpoint], minimum: int, now: float
    ) -> Usage:
        prefixes = prompt.prefixes
        windows = [prefixes[max(0, at + 1 - _LOOK_BACK) : at + 1] for at, _ in breakpoints]
        read = cached = max((self._read(window, now) for window in windows), default=0)
        written_1h = 0
        for at, ttl in breakpoints:
            prefix = prefixes[at]
            if prefix.tokens < minimum or self._read([prefix], now):
                continue
            self._write(prefix, ttl, now)
            if ttl == ONE_HOUR:
                written_1h += max(0, prefix.tokens - cached)
            cached = max(cached, prefix.tokens)
        return Usage(prompt.tokens - cached, read, cached - read, cache_write_1h=written_1h)

    def bill_openai(
        self, settings: object, blocks: Sequence[bytes], *, recent: bool, now: float
    ) -> Usage:
        prompt = Prompt(settings)
        whole = b"".join(blocks)
        if not recent:
            # Older models match in whole steps of 128 tokens, wherever the blocks end.
            ends = range(_OPENAI_STEP, len(whole) + 1, _OPENAI_STEP)
            blocks = [whole[end - _OPENAI_STEP : end] for end in ends]
        for block in blocks:
            prompt.add(block)
        cacheable = [prefix for prefix in prompt.prefixes if prefix.tokens >= _OPENAI_MINIMUM]
        read = self._read(cacheable, now)
        for prefix in cacheable:
            self._write(prefix, HALF_AN_HOUR if recent else FIVE_MINUTES, now)
        total = count_tokens(len(whole))
        written = total - read if recent and cacheable else 0
        return Usage(total - read - written, read, written)

    def _read(self, prefixes: Sequence[Prefix], now: float) -> int:
        """The tokens in the longest live prefix, which the hit renews."""
        for prefix in reversed(prefixes):
            expires, ttl = self._entries.get(prefix.digest, (now, 0))
            if now < expires:
                self._write(prefix, ttl, now)
                return prefix.tokens
        return 0

    def _write(self, prefix: Prefix, ttl: int, now: float) -> None:
        self._entries[prefix.digest] = (now + ttl, ttl)
        self._entries.move_to_end(prefix.digest)
        if len(self._entries) > _MOST_ENTRIES:
            self._entries.popitem(last=False)
