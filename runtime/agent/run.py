"""A turn that has been asked for: await it for its result, or iterate over its events."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from functools import cached_property
from types import SimpleNamespace
from typing import Any, TypeVar

from levers.core.events import TurnEvent
from runtime.agent.turn import TurnResult

T = TypeVar("T")
Start = Callable[..., Coroutine[Any, Any, TurnResult]]


class Run(Coroutine[Any, Any, TurnResult]):
    """A whole coroutine, and not merely awaitable, so that `asyncio.run` takes it."""

    def __init__(self, start: Start) -> None:
        self._start = start  # Its arguments are further subscribers.

    @cached_property
    def _turn(self) -> Coroutine[Any, Any, TurnResult]:
        return self._start()

    def __await__(self) -> Generator[Any, Any, TurnResult]:
        return self._turn.__await__()

    def send(self, value: Any, /) -> Any:
        return self._turn.send(value)

    def throw(self, *error: Any) -> Any:
        return self._turn.throw(*error)

    def close(self) -> None:
        self._turn.close()

    def __aiter__(self) -> AsyncGenerator[TurnEvent]:
        return self.read(lambda event: event)

    async def read(self, pick: Callable[[TurnEvent], T | None]) -> AsyncGenerator[T]:
        """The turn's error is raised after its last event. Leaving early cancels the turn.

        A second generator around this one would clash with it when an abandoned loop closes both.
        """
        events: asyncio.Queue[TurnEvent | None] = asyncio.Queue()
        turn = asyncio.create_task(self._start(SimpleNamespace(on_event=events.put_nowait)))
        turn.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while (event := await events.get()) is not None:
                if (item := pick(event)) is not None:
                    yield item
            await turn
        finally:
            turn.cancel()
            await asyncio.gather(turn, return_exceptions=True)
