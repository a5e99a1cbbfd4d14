"""Sends each event to all who want it: subscribers, the log and telemetry."""

import logging
import time
from collections.abc import Sequence

from levers.core.events import CallEvent, Event, LeverEvent, RefusalEvent, Stamp, TurnEvent
from runtime.agent.callbacks import CallbackManager
from runtime.agent.host import Setup
from runtime.refusal_log import log_refusal

logger = logging.getLogger(__name__)


class Reporter:
    def __init__(
        self, setup: Setup, callbacks: CallbackManager, conversation_id: str = "", turn_id: str = ""
    ) -> None:
        self.callbacks, self._setup, self._ids = callbacks, setup, (conversation_id, turn_id)

    @property
    def stamp(self) -> Stamp:
        return self._setup.tenant.stamp(time.time(), *self._ids)

    async def emit(self, *events: TurnEvent) -> None:
        # Recorded before any subscriber is awaited, which is where a turn can be cancelled.
        self.record([event for event in events if isinstance(event, LeverEvent | CallEvent)])
        for event in events:
            if isinstance(event, RefusalEvent):
                log_refusal(event)
            await self.callbacks.emit(event)

    def record(self, events: Sequence[Event]) -> bool:
        if not events or self._setup.record is None:
            return False
        try:
            self._setup.record(events)
        except Exception as error:
            logger.warning(
                "Events of tenant %s could not be recorded: %r", self.stamp.tenant, error
            )
            return False
        return True
