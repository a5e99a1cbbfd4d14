"""A cache for values whose size a client chooses, which a bound on their number would not limit."""

from collections.abc import Callable
from functools import cache
from typing import ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def cached_within(
    most_bytes: int, bytes_of: Callable[Arguments, int], compute: Callable[Arguments, Result]
) -> Callable[Arguments, Result]:
    """Starts afresh when it is full, so that a hit costs no more than with `functools.cache`."""
    held = 0

    def miss(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        nonlocal held
        result, size = compute(*args, **kwargs), bytes_of(*args, **kwargs)
        held += size
        if held > most_bytes:
            cached.cache_clear()
            held = size
        return result

    cached = cache(miss)
    return cast("Callable[Arguments, Result]", cached)
