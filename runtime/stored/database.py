"""The ORM, for code that runs outside a web request and may be on an event loop."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from asgiref.sync import sync_to_async
from django.db import Error, connection

P = ParamSpec("P")
T = TypeVar("T")


def off_the_loop(work: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(work)
    def recovering(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return work(*args, **kwargs)
        except Error:
            # No request ends here, so nothing else would replace a connection that has died.
            if not connection.in_atomic_block:
                connection.close()
            raise

    return sync_to_async(recovering)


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
    return work()
