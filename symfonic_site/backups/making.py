import sqlite3
from contextlib import closing
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from levers.models import Tenant
from levers.sealing import key_fingerprint
from symfonic_site import __version__
from symfonic_site.backups import postgres
from symfonic_site.backups.manifest import (
    MANIFEST,
    POSTGRES_DUMP,
    BackupError,
    Manifest,
)
from symfonic_site.data_folder import DATABASE, LEDGER, OUTBOX, SECRET_KEY
from symfonic_site.environment import read_environment


def write_backup(output: BinaryIO, scratch: Path) -> None:
    """`scratch` is an empty, private folder."""
    migrations = sorted(MigrationRecorder(connection).applied_migrations())
    if not migrations or not (User.objects.exists() or Tenant.objects.exists()):
        raise BackupError(
            "there are no tenants or people to back up. Run it with the LEVERS_DATA_DIR and "
            "LEVERS_DATABASE_URL that `serve` has."
        )
    made_at = timezone.now()
    # Calls move from the outbox to the database. In this order a call may be in both copies,
    # which stores it once, but never in neither.
    _copy_sqlite(LEDGER, scratch)
    _copy_sqlite(OUTBOX, scratch)
    if connection.vendor == "sqlite":
        _copy_sqlite(DATABASE, scratch)
    else:
        postgres.dump(scratch / POSTGRES_DUMP)
    if not read_environment().secret_key:
        (scratch / SECRET_KEY).write_text(settings.SECRET_KEY)
    files = sorted(path.name for path in scratch.iterdir())
    manifest = Manifest(1, __version__, made_at, migrations, key_fingerprint(), files)
    with ZipFile(output, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, msgspec.json.encode(manifest))
        for name in files:
            (scratch / name).chmod(0o600)  # `unzip` gives a file the mode that it had.
            archive.write(scratch / name, name)


def _copy_sqlite(name: str, scratch: Path) -> None:
    source = settings.LEVERS_DATA_DIR / name
    if source.exists() and source.stat().st_size:
        try:
            # One moment's rows, without holding up writers. Free pages may hold erased text.
            with closing(sqlite3.connect(source, timeout=30)) as database:
                database.execute("VACUUM INTO ?", [str(scratch / name)])
        except sqlite3.Error as error:
            raise BackupError(f"{source} cannot be copied: {error}") from None
