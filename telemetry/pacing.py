"""Keeps a long job from starving other writers."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

# SQLite has one write lock, and a writer that is waiting for it tries only every 100 ms.
_WORK_SECONDS, _REST_SECONDS = 0.8, 0.11


def paced(batches: Iterable[T]) -> Iterator[T]:
    rested_at = time.monotonic()
    for batch in batches:
        yield batch
        if time.monotonic() - rested_at > _WORK_SECONDS:
            time.sleep(_REST_SECONDS)
            rested_at = time.monotonic()


def ends_within(seconds: float, batches: Iterable[object]) -> bool:
    """Works through them for about that long, and says whether that was all."""
    deadline = time.monotonic() + seconds
    return all(time.monotonic() < deadline for _ in paced(batches))
