"""Remembers the tenant, conversation and turn of each reply. It holds no readable text."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import msgspec
from django.conf import settings
from msgspec import Struct

from levers.core.conversation import ToolCall
from levers.core.cues import Cue
from levers.core.delivery import UNTOUCHED, Rewrite
from levers.core.forcing import Selection
from telemetry.local_file import connect

LIFETIME_SECONDS = 30 * 24 * 3600  # As long as OpenAI keeps a stored response.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (
    key BLOB NOT NULL UNIQUE, written_at REAL NOT NULL, entry BLOB NOT NULL
);
"""


class Entry(Struct, frozen=True, omit_defaults=True):
    tenant_id: int
    conversation_id: str
    turn_id: str
    message_digest: bytes = b""
    toolset: str = ""
    kept: tuple[str, ...] | None = None  # None unless the turn is enforced and narrowed.
    place: int = 0  # How many replies came before this one.
    rewrite: Rewrite = UNTOUCHED
    force: Selection | None = None
    # The conversation has been on a model that binds its thinking to the list of tools.
    bound: bool = False
    # This turn and those before it, for a next request that leaves its history with the provider.
    cues: tuple[Cue, ...] = ()
    rules: str = ""  # What the cues were worked out with.
    awaited: tuple[ToolCall, ...] = ()
    succeeded: tuple[str, ...] = ()
    sealed: bytes = b""  # See gateway/unsent.py.


_ENCODER = msgspec.msgpack.Encoder()
_DECODER = msgspec.msgpack.Decoder(Entry)


def key_of(*parts: object) -> bytes:
    return hashlib.blake2b(_ENCODER.encode(parts), digest_size=16).digest()


class Ledger:
    def __init__(self, path: Path | None = None) -> None:
        self._db = connect(path or settings.LEVERS_DATA_DIR / "ledger.sqlite3", _SCHEMA)

    def find(self, key: bytes) -> Entry | None:
        row = self._db.execute("SELECT entry FROM entries WHERE key = ?", [key]).fetchone()
        return _DECODER.decode(row[0]) if row else None

    def remember(self, keys: Iterable[bytes], entry: Entry, now: float) -> None:
        encoded = _ENCODER.encode(entry)
        rows = [(key, now, encoded) for key in keys]
        if rows:
            statement = "REPLACE INTO entries VALUES " + ", ".join(["(?, ?, ?)"] * len(rows))
            self._db.execute(statement, [value for row in rows for value in row])

    def check_writable(self, now: float) -> None:
        """By writing, as nothing less finds a full disk. Raises sqlite3.Error."""
        self.remember([b"probe"], Entry(0, "", ""), now)

    def forget_some_expired(self, now: float) -> int:
        """Rows are in order of writing, so the expired ones come first and need no index."""
        statement = """
            DELETE FROM entries
            WHERE rowid IN (SELECT rowid FROM entries ORDER BY rowid LIMIT 500) AND written_at < ?
        """
        return self._db.execute(statement, [now - LIFETIME_SECONDS]).rowcount

    def close(self) -> None:
        self._db.close()
