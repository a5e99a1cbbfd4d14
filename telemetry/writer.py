"""Moves events from the outbox to a sink, exactly once however it is interrupted."""

import hashlib
import logging
import sqlite3
import threading
from collections.abc import Callable, Sequence
from itertools import takewhile

import msgspec
from django import db
from django.db import transaction
from msgspec.structs import replace

from levers.core.events import Event, ToolRoutingDecisionEvent, TurnProgressEvent
from telemetry.heartbeats import own_name
from telemetry.metrics import count_new
from telemetry.models import Receipt
from telemetry.outbox import Outbox, Row, decode_events, encode_events

logger = logging.getLogger(__name__)

Sink = Callable[[Sequence[Event]], object]
BATCH_ROWS = 500
POLL_SECONDS = 0.2
_PAST_A_LIMIT = "54"  # PostgreSQL's class of errors, for a value too large for its index.


def run(outbox: Outbox, sink: Sink, stop: threading.Event) -> None:
    stopping = is_failing = False
    _try_rejected_again(outbox, sink)
    while not stopping:
        stopping = stop.wait(1 if is_failing else POLL_SECONDS)
        try:
            drain(outbox, sink)
            is_failing = False
        except (db.Error, sqlite3.Error) as error:
            if not is_failing:
                logger.warning("Events wait in the outbox until they can be stored: %s", error)
            is_failing = True
            db.connection.close()


def drain(outbox: Outbox, sink: Sink) -> None:
    """Store everything that is waiting. A row leaves only once the metrics have counted it."""
    last = outbox.last_id()  # What comes meanwhile waits, to make a batch of its own.
    while rows := outbox.oldest(BATCH_ROWS):
        count_new(outbox)
        _store_once(rows, outbox, sink)
        outbox.remove_through(rows[-1][0])
        if rows[-1][0] >= last:
            return


@transaction.atomic
def _store_once(rows: list[Row], outbox: Outbox, sink: Sink) -> None:
    """The sink knows a repeated call only by its row, which may have been erased or expired."""
    receipt, _ = Receipt.objects.select_for_update().get_or_create(instance=own_name())
    unstored = list(takewhile(lambda row: _digest(row) != receipt.row, reversed(rows)))
    _store([event for row in reversed(unstored) for event in _read(*row, outbox)], outbox, sink)
    receipt.row = _digest(rows[-1])
    receipt.save()


def _digest(row: Row) -> str:
    return hashlib.sha256(b"%d %b" % row).hexdigest()[:32]


def _read(row_id: int, row: bytes, outbox: Outbox) -> list[Event]:
    try:
        return decode_events(row)
    except msgspec.DecodeError as error:
        logger.error("A row of the outbox cannot be read: %s", error)
        outbox.reject(b"Row %d" % row_id, type(error).__name__)
        return []


def _store(events: list[Event], outbox: Outbox, sink: Sink) -> None:
    try:
        sink(events)
    except Exception as error:
        if not _blames_the_events(error):
            raise
        if len(events) <= 1:
            # PostgreSQL's message may quote the whole row, with its text.
            logger.error("An event is set aside: %s", repr(error).partition("\\n")[0][:300])
            outbox.reject(encode_events([*map(_without_text, events)]), type(error).__name__)
            return
        middle = len(events) // 2
        _store(events[:middle], outbox, sink)
        _store(events[middle:], outbox, sink)


def _blames_the_events(error: Exception) -> bool:
    """A database that is away, locked, full, read-only or mid-upgrade refuses good events too."""
    if isinstance(error, db.DataError | db.IntegrityError) or not isinstance(error, db.Error):
        return True
    return str(getattr(error.__cause__, "sqlstate", "")).startswith(_PAST_A_LIMIT)


def _without_text(event: Event) -> Event:
    """Nothing would ever expire it where it is set aside."""
    if isinstance(event, ToolRoutingDecisionEvent):
        return replace(event, situation=None)
    return replace(event, reply="") if isinstance(event, TurnProgressEvent) else event


def _try_rejected_again(outbox: Outbox, sink: Sink) -> None:
    """An upgrade may have fixed what was wrong with them."""
    for events in outbox.rejected():
        try:
            sink(decode_events(events))
            outbox.unreject(events)
        except Exception as error:
            if not _blames_the_events(error):
                return
