"""Events wait here, on disk, between the gateway and the database."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from django.conf import settings

from levers.core.events import Event
from telemetry.local_file import connect

# AUTOINCREMENT, because a reused id could be deleted unread by a writer that saw it earlier.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS waiting (id INTEGER PRIMARY KEY AUTOINCREMENT, events BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS rejected (id INTEGER PRIMARY KEY, events BLOB NOT NULL, cause TEXT);
"""
_ENCODER = msgspec.json.Encoder()
_DECODER = msgspec.json.Decoder(list[Event])


def decode_events(row: bytes) -> list[Event]:
    return _DECODER.decode(row)


class Outbox:
    def __init__(self, path: Path | None = None) -> None:
        self._db = connect(path or settings.LEVERS_DATA_DIR / "outbox.sqlite3", _SCHEMA)

    def append(self, events: Sequence[Event]) -> None:
        self._db.execute("INSERT INTO waiting (events) VALUES (?)", [_ENCODER.encode(events)])

    def oldest(self, limit: int) -> list[tuple[int, bytes]]:
        query = "SELECT id, events FROM waiting ORDER BY id LIMIT ?"
        return self._db.execute(query, [limit]).fetchall()

    def remove_through(self, row_id: int) -> None:
        self._db.execute("DELETE FROM waiting WHERE id <= ?", [row_id])

    def reject(self, row_id: int, row: bytes, cause: str) -> None:
        """Set a row aside without its text, which nothing here would ever expire."""
        events = msgspec.json.decode(row)
        for event in events:
            event.pop("situation", None)
            event.pop("reply", None)
        self._db.execute(
            "REPLACE INTO rejected VALUES (?, ?, ?)", [row_id, _ENCODER.encode(events), cause]
        )

    def counts(self) -> dict[str, int]:
        query = "SELECT (SELECT count(*) FROM waiting), (SELECT count(*) FROM rejected)"
        waiting, rejected = self._db.execute(query).fetchone()
        return {"waiting": waiting, "rejected": rejected}

    def close(self) -> None:
        self._db.close()
