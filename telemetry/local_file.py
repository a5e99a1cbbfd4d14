"""Opens the SQLite files that the gateway writes without the ORM: the outbox and the ledger."""

import sqlite3
from pathlib import Path

from filelock import FileLock


def connect(path: Path, schema: str) -> sqlite3.Connection:
    # SQLite does not wait for its turn when two processes switch a new file to WAL at once.
    with FileLock(path.with_suffix(".lock")):
        connection = sqlite3.connect(path, timeout=2, isolation_level=None, check_same_thread=False)
        # A commit then costs no fsync. It survives a killed process, though not a power cut.
        connection.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; {schema}")
    return connection
