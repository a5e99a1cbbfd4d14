"""Hands events to subscribers: objects with `on_…` methods, plain or async."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from levers.core.events import TurnEvent

logger = logging.getLogger(__name__)

SUBSCRIBER_SECONDS = 10


def subscribers_in(given: Iterable[object]) -> tuple[object, ...]:
    subscribers = tuple(given) if isinstance(given, Iterable) else None
    if subscribers is None or any(inspect.isroutine(s) or isinstance(s, type) for s in subscribers):
        raise TypeError("`callbacks` is a list of objects that have methods such as `on_event`.")
    return subscribers


class CallbackManager:
    def __init__(self, subscribers: Iterable[object] = ()) -> None:
        self._subscribers = subscribers_in(subscribers)

    def add(self, subscriber: object) -> None:
        self._subscribers += subscribers_in([subscriber])

    def remove(self, subscriber: object) -> None:
        self._subscribers = tuple(known for known in self._subscribers if known is not subscriber)

    def including(self, subscribers: Iterable[object]) -> "CallbackManager":
        """For one run. A subscriber that is given at both levels hears each event once."""
        return CallbackManager({id(s): s for s in (*self._subscribers, *subscribers)}.values())

    def methods(self, *names: str) -> Iterator[Callable[[Any], object]]:
        for subscriber in self._subscribers:
            yield from filter(None, (getattr(subscriber, name, None) for name in names))

    async def emit(self, event: TurnEvent) -> None:
        """A subscriber that fails or hangs is logged, and the turn goes on."""
        for method in self.methods(event.handler, "on_event"):
            try:
                await call_subscriber(method, event)
            except Exception:
                logger.exception("The subscriber %r failed on %s", method, type(event).__name__)


async def call_subscriber(method: Callable[[Any], object], event: TurnEvent) -> object:
    result = method(event)
    if not inspect.isawaitable(result):
        return result
    try:
        async with asyncio.timeout(SUBSCRIBER_SECONDS):
            return await result
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise RuntimeError("It awaited something that had been cancelled") from error
