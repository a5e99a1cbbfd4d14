"""The ledger of one instance. A local file is so quick that its methods never need to wait."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from django.conf import settings

from runtime.ledger.store import LedgerError, lifetime_seconds
from telemetry.local_file import connect

_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (
    key BLOB NOT NULL UNIQUE, written_at REAL NOT NULL, entry BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS counts (name TEXT PRIMARY KEY, minute INTEGER, count INTEGER);
"""
_COUNT = """
INSERT INTO counts VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE
SET count = excluded.count + iif(minute = excluded.minute, count, 0), minute = excluded.minute
"""


class FileStore:
    def __init__(self, path: Path | None = None) -> None:
        self._db = connect(path or settings.LEVERS_DATA_DIR / "ledger.sqlite3", _SCHEMA)
        self.failure = ""

    async def read(self, keys: Sequence[bytes]) -> list[bytes | None]:
        return [self._run("SELECT entry FROM entries WHERE key = ?", [key]) for key in keys]

    async def write(self, keys: Sequence[bytes], value: bytes, now: float) -> None:
        statement = "REPLACE INTO entries VALUES " + ", ".join(["(?, ?, ?)"] * len(keys))
        self._run(statement, [part for key in keys for part in (key, now, value)])

    async def count(self, minute: int, more: Mapping[str, int]) -> list[int]:
        for name, amount in more.items():
            self._run(_COUNT, [name, minute, amount])
        return [self._run("SELECT count FROM counts WHERE name = ?", [name]) for name in more]

    async def probe(self) -> None:
        await self.write([b"probe"], b"", time.time())
        self.failure = ""

    async def aclose(self) -> None:
        self.close()

    def _run(self, statement: str, values: Sequence[object]) -> Any:
        try:
            row = self._db.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            self.failure = str(error)
            raise LedgerError(error) from error
        return row[0] if row else None

    def forget_some_expired(self, now: float) -> int:
        """Rows are in order of writing, so the expired ones come first and need no index."""
        statement = """
            DELETE FROM entries
            WHERE rowid IN (SELECT rowid FROM entries ORDER BY rowid LIMIT 500) AND written_at < ?
        """
        return self._db.execute(statement, [now - lifetime_seconds()]).rowcount

    def hand_over(self) -> Iterator[list[tuple[bytes, float, bytes]]]:
        """All rows, in batches. Each batch is deleted once the next is asked for."""
        oldest = "SELECT rowid, key, written_at, entry FROM entries ORDER BY rowid LIMIT 2000"
        while rows := self._db.execute(oldest).fetchall():
            yield [row[1:] for row in rows]
            self._db.execute("DELETE FROM entries WHERE rowid <= ?", [rows[-1][0]])

    def close(self) -> None:
        self._db.close()
