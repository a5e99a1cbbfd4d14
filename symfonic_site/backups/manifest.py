"""What a backup says about itself."""

from datetime import datetime
from typing import Literal

from django.utils.crypto import salted_hmac
from msgspec import Struct

MANIFEST = "manifest.json"
POSTGRES_DUMP = "levers.pgdump"


class BackupError(Exception):
    """The message names the cause, and the way out."""


class Manifest(Struct, frozen=True):
    format: Literal[1]
    version: str
    made_at: datetime
    migrations: list[tuple[str, str]]
    key_fingerprint: str
    files: list[str]


def key_fingerprint() -> str:
    """Tells one secret key from another without giving it away."""
    return salted_hmac("backup", "fingerprint", algorithm="sha256").hexdigest()
