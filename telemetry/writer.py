"""Moves events from the outbox to a sink. Storing is idempotent, so a crash can only repeat it."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Sequence

from django.db import InterfaceError, OperationalError, ProgrammingError, connection

from levers.core.events import Event
from telemetry.outbox import Outbox, decode_events

logger = logging.getLogger(__name__)

Sink = Callable[[Sequence[Event]], object]
BATCH_ROWS = 500
POLL_SECONDS = 0.2
# These say that the database is away, locked or mid-upgrade, not that an event is bad.
_PASSING = (OperationalError, InterfaceError, ProgrammingError, sqlite3.OperationalError)


def drain(outbox: Outbox, sink: Sink) -> None:
    """Store everything that is waiting."""
    while rows := outbox.oldest(BATCH_ROWS):
        _store(rows, outbox, sink)
        outbox.remove_through(rows[-1][0])
        if len(rows) < BATCH_ROWS:
            return


def _store(rows: list[tuple[int, bytes]], outbox: Outbox, sink: Sink) -> None:
    try:
        sink([event for _, row in rows for event in decode_events(row)])
    except _PASSING:
        raise
    except Exception as error:
        if len(rows) == 1:
            logger.exception("One call's events cannot be stored, and are set aside")
            outbox.reject(*rows[0], type(error).__name__)
            return
        middle = len(rows) // 2
        _store(rows[:middle], outbox, sink)
        _store(rows[middle:], outbox, sink)


def run(outbox: Outbox, sink: Sink, stop: threading.Event) -> None:
    stopping = False
    while not stopping:
        stopping = stop.wait(POLL_SECONDS)
        try:
            drain(outbox, sink)
        except _PASSING as error:
            logger.warning("Events wait in the outbox until the database answers: %s", error)
            connection.close()
            stop.wait(2)
