from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db import DatabaseError

from symfonic_site.backups.manifest import BackupError
from symfonic_site.backups.restoring import restore_backup
from symfonic_site.database import migrate_if_needed
from symfonic_site.management.base import LeversCommand, author, open_input
from telemetry.models import Heartbeat


class Command(LeversCommand):
    help = "Fill an empty data folder and database from a backup. It replaces no data."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="what `backup` wrote, or - for standard input")
        parser.add_argument(
            "--other-secret-key",
            action="store_true",
            help="go on without the backup's secret key, and so without the stored provider keys",
        )

    def handle(self, *args: Any, file: str, other_secret_key: bool, **options: Any) -> None:
        try:
            with open_input(file) as backup:
                manifest = restore_backup(backup, accepts_other_key=other_secret_key)
        except (BackupError, DatabaseError, OSError) as error:
            raise CommandError(f"cannot restore {file}: {error}") from None
        migrate_if_needed()
        Heartbeat.objects.all().delete()  # Or the old instances would be reported as silent.
        outcome = f"Restored the backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC."
        author().did("installation changed", None, outcome)
        self.stdout.write(outcome)
        self.stderr.write("Keys revoked and text erased since then are back; repeat those changes.")
