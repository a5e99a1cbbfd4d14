import os
import stat
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db import DatabaseError

from symfonic_site.backups.making import write_backup
from symfonic_site.backups.manifest import BackupError
from symfonic_site.environment import read_environment
from symfonic_site.management.base import LeversCommand


class Command(LeversCommand):
    help = "Write the database, outbox, ledger and secret key to a ZIP file. Safe while serving."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="a new file, or - for standard output")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        try:
            if file == "-":
                _to_standard_output()
            else:
                _to_file(Path(file))
                self.stdout.write(f"Backed up to {file}.")
        except OSError as error:
            raise CommandError(f"cannot write {file}: {error.strerror}") from None
        except (BackupError, DatabaseError) as error:
            raise CommandError(error) from None
        if read_environment().secret_key:
            self.stderr.write("LEVERS_SECRET_KEY is not in the backup. A restore needs it too.")


def _to_file(path: Path) -> None:
    """It gets its name only once it is whole."""
    if path.exists():
        raise CommandError(f"{path} already exists. Give the name of a new file.")
    with TemporaryDirectory(prefix=".backup-", dir=path.parent) as name:
        partial, scratch = Path(name, "partial"), Path(name, "scratch")
        scratch.mkdir()
        partial.touch(mode=0o600)
        with partial.open("wb") as output:
            write_backup(output, scratch)
            output.flush()
            os.fsync(output.fileno())
        partial.rename(path)


def _to_standard_output() -> None:
    if sys.stdout.isatty():
        raise CommandError("a backup is not text: redirect it, or name a file")
    output = sys.stdout.buffer
    if stat.S_ISREG(os.fstat(output.fileno()).st_mode):
        os.fchmod(output.fileno(), 0o600)  # The shell made it, by its own umask.
    with TemporaryDirectory(prefix="levers-backup-") as scratch:
        write_backup(output, Path(scratch))
        output.flush()
