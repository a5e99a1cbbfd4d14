"""Counts the calls that did not reach the outbox, for all the processes of an instance.

It has to work on a full disk, so it only ever overwrites the eight bytes of a file made earlier.
"""

import fcntl
import os
from contextlib import suppress

from django.conf import settings


def add(calls: int) -> int:
    """Returns the new count. Adding none reads it, and makes the file."""
    count = 0
    with suppress(OSError):
        file = os.open(settings.LEVERS_DATA_DIR / "unrecorded", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(file, fcntl.LOCK_EX)
            stored = os.pread(file, 8, 0)
            count = max(0, int.from_bytes(stored) + calls)
            if calls or not stored:
                os.pwrite(file, count.to_bytes(8), 0)
        finally:
            os.close(file)
    return count
