"""The ORM, for code that runs outside a web request and may be on an event loop."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from asgiref.sync import sync_to_async
from django.db import connection

P = ParamSpec("P")
T = TypeVar("T")


def _releasing(work: Callable[P, T]) -> Callable[P, T]:
    """The pool is small, so a turn must not hold a connection while its model thinks."""

    @wraps(work)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return work(*args, **kwargs)
        finally:
            if connection.vendor == "postgresql" and not connection.in_atomic_block:
                connection.close()

    return run


def off_the_loop(work: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    return sync_to_async(_releasing(work))


def right_now(work: Callable[[], T]) -> T:
    """For a plain method that async code may call. Django refuses to query on a running loop."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(work)
            thread.submit(lambda: connection.close())  # That thread's own connection.
            return result.result()
    return _releasing(work)()
