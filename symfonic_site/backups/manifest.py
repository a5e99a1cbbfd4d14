"""What a backup says about itself."""

from datetime import datetime
from typing import Literal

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
