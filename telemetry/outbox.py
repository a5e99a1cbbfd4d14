"""Events wait here, on disk, between the gateway and the database."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import msgspec
from django.conf import settings
from msgspec import Struct

from levers.core.events import Event
from telemetry import shortfall
from telemetry.local_file import connect

logger = logging.getLogger(__name__)

Row = tuple[int, bytes]
MOST_HELD_BYTES = 32 * 1024 * 1024
_BATCH_BYTES = 8 * 1024 * 1024
# AUTOINCREMENT, because a reused id could be deleted unread by a writer that saw it earlier.
_SCHEMA = """
PRAGMA secure_delete=ON;
CREATE TABLE IF NOT EXISTS waiting (
    id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, events BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS rejected (events BLOB PRIMARY KEY, cause TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS metrics (series TEXT PRIMARY KEY, value REAL NOT NULL);
"""
encode_events = msgspec.json.Encoder().encode
decode_events = msgspec.json.Decoder(list[Event]).decode


class Backlog(Struct, frozen=True):
    waiting: int = 0  # Calls.
    oldest_seconds: int = 0
    rejected: int = 0  # Events that the database would not take.
    unrecorded: int = 0  # Calls that are in some process's memory, or lost.


class Outbox:
    def __init__(self, path: Path | None = None) -> None:
        self.db = connect(path or settings.LEVERS_DATA_DIR / "outbox.sqlite3", _SCHEMA)
        self._held: deque[bytes] = deque()
        self._held_bytes, self._lock, self._closed = 0, threading.Lock(), threading.Event()
        shortfall.add(0)

    @property
    def works(self) -> bool:
        return not self._held

    def append(self, events: Sequence[Event]) -> None:
        """What the disk will not take is held in memory. Raises once there is too much of that."""
        row = encode_events(events)
        with self._lock:
            if self.works:
                try:
                    return self._insert(row)
                except sqlite3.Error as error:
                    logger.warning("Calls are held in memory, as the outbox fails: %s", error)
                    threading.Thread(target=self._keep_trying, daemon=True).start()
            if self._held_bytes + len(row) > MOST_HELD_BYTES:
                raise OverflowError("the outbox cannot be written, and memory holds no more")
            self._held.append(row)
            self._held_bytes += len(row)
            shortfall.add(1)
        return None

    def _keep_trying(self) -> None:
        while not self._closed.wait(1) and not self._flush():
            pass

    def _flush(self) -> bool:
        """Returns whether nothing is held any more."""
        while True:
            with self._lock:
                if not self._held:
                    return True
                try:
                    self._insert(self._held[0])
                except sqlite3.Error:
                    return False
                self._held_bytes -= len(self._held.popleft())
                shortfall.add(-1)

    def _insert(self, row: bytes) -> None:
        self.db.execute("INSERT INTO waiting (at, events) VALUES (?, ?)", [time.time(), row])

    def oldest(self, limit: int, after: int = 0) -> list[Row]:
        """Fewer if they are large, as a row can hold a whole list of tools."""
        query, rows, size = "SELECT id, events FROM waiting WHERE id > ? ORDER BY id LIMIT ?", [], 0
        with closing(self.db.execute(query, [after, limit])) as cursor:
            while size < _BATCH_BYTES and (row := cursor.fetchone()):
                rows.append(row)
                size += len(row[1])
        return rows

    def last_id(self) -> int:
        return int(self.db.execute("SELECT max(id) FROM waiting").fetchone()[0] or 0)

    def remove_through(self, row_id: int) -> None:
        self.db.execute("DELETE FROM waiting WHERE id <= ?", [row_id])

    def reject(self, events: bytes, cause: str) -> None:
        self.db.execute("REPLACE INTO rejected VALUES (?, ?)", [events, cause])

    def rejected(self) -> list[bytes]:
        return [row[0] for row in self.db.execute("SELECT events FROM rejected ORDER BY rowid")]

    def unreject(self, events: bytes) -> None:
        self.db.execute("DELETE FROM rejected WHERE events = ?", [events])

    def backlog(self) -> Backlog:
        # Ids have no gaps, so a long backlog need not be counted.
        query = """
            SELECT (SELECT max(id) FROM waiting) - (SELECT min(id) FROM waiting) + 1,
                (SELECT at FROM waiting ORDER BY id LIMIT 1), (SELECT count(*) FROM rejected)
        """
        waiting, oldest_at, rejected = self.db.execute(query).fetchone()
        age = max(0, int(time.time() - oldest_at)) if waiting else 0
        return Backlog(waiting or 0, age, rejected, shortfall.add(0))

    def close(self) -> None:
        self._closed.set()
        self._flush()
        self.db.close()
