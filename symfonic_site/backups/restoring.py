"""Fills an empty installation from a backup. Nothing is put in place until all of it is read."""

import os
import shutil
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

import msgspec
from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from levers.sealing import key_fingerprint
from symfonic_site.backups import postgres
from symfonic_site.backups.manifest import (
    MANIFEST,
    POSTGRES_DUMP,
    BackupError,
    Manifest,
)
from symfonic_site.data_folder import DATABASE, LEDGER, OUTBOX, SECRET_KEY
from symfonic_site.environment import read_environment

# The database comes last, so that no crash leaves it in place without its key.
_FILES = (SECRET_KEY, LEDGER, OUTBOX, DATABASE, POSTGRES_DUMP)
# What zipfile raises depends on which byte is wrong.
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError)


def restore_backup(backup: BinaryIO, *, accepts_other_key: bool) -> Manifest:
    folder: Path = settings.LEVERS_DATA_DIR
    _check_empty(folder)
    with TemporaryDirectory(prefix="restoring-", dir=folder) as name:
        scratch = Path(name)
        try:
            with ZipFile(backup) as archive:
                manifest = _read_manifest(archive)
                _check_fit(manifest)
                if not accepts_other_key:
                    _check_key(manifest)
                files = [_extract(archive, f, scratch) for f in _FILES if f in manifest.files]
        except _DAMAGE as error:
            raise BackupError(f"the backup is damaged or incomplete ({error})") from None
        _check_empty(folder)  # A server may have started meanwhile.
        if POSTGRES_DUMP in manifest.files:
            postgres.restore(files.pop())
        for file in files:
            if file.name == SECRET_KEY:
                _place_key(file, folder)
            else:
                file.replace(folder / file.name)
    return manifest


def _check_empty(folder: Path) -> None:
    # A log that is left over would be played onto the restored file.
    for name in (DATABASE, OUTBOX, LEDGER):
        for path in (folder / name, folder / f"{name}-wal"):
            if path.exists() and path.stat().st_size:
                raise BackupError(
                    f"{folder} already has {path.name}, and a restore replaces nothing. Stop the "
                    "server and move that folder aside, or set LEVERS_DATA_DIR to a new one."
                )
    if connection.vendor != "sqlite" and connection.introspection.table_names():
        raise BackupError(
            f"the database {connection.settings_dict['NAME']} already has tables, and a restore "
            "replaces nothing. Create an empty one, and set LEVERS_DATABASE_URL to it."
        )


def _read_manifest(archive: ZipFile) -> Manifest:
    try:
        return msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
    except (KeyError, msgspec.DecodeError):
        raise BackupError("this file is damaged, or is no backup that `backup` made") from None


def _check_fit(manifest: Manifest) -> None:
    if connection.vendor == "sqlite" and DATABASE not in manifest.files:
        raise BackupError("this backup is of PostgreSQL: set LEVERS_DATABASE_URL to an empty one")
    if connection.vendor != "sqlite" and POSTGRES_DUMP not in manifest.files:
        raise BackupError("this backup is of SQLite: unset LEVERS_DATABASE_URL")
    if set(manifest.migrations) - MigrationLoader(None).disk_migrations.keys():
        raise BackupError(
            f"this backup has tables that this version does not know. Restore it with "
            f"symfonic-levers {manifest.version} or later."
        )


def _check_key(manifest: Manifest) -> None:
    will_use_its_key = SECRET_KEY in manifest.files and not read_environment().secret_key
    if not will_use_its_key and key_fingerprint() != manifest.key_fingerprint:
        remedy = "Unset LEVERS_SECRET_KEY, as the backup holds its own"
        if SECRET_KEY not in manifest.files:
            remedy = "Set LEVERS_SECRET_KEY to that one"
        raise BackupError(
            f"this backup was made with another secret key. {remedy}, or pass --other-secret-key "
            "and enter the providers' keys again."
        )


def _extract(archive: ZipFile, name: str, scratch: Path) -> Path:
    """Reading a file to its end checks it against its checksum."""
    with archive.open(name) as source, (scratch / name).open("wb") as copy:
        os.fchmod(copy.fileno(), 0o600)
        shutil.copyfileobj(source, copy)
        copy.flush()
        os.fsync(copy.fileno())
    return scratch / name


def _place_key(file: Path, folder: Path) -> None:
    # Most likely this very command made the one that is there, but it may be someone's only copy.
    present = folder / SECRET_KEY
    if present.exists() and present.read_bytes() != file.read_bytes():
        present.replace(folder / f"{SECRET_KEY}.replaced-{key_fingerprint()[:8]}")
    file.replace(present)
