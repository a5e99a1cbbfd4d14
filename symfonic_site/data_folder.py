"""Keeps what is in the data folder private, whatever the umask and the folder's own mode.

A folder that already exists is left as it is: it may be a shared one, or a volume that root owns.
"""

import secrets
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

from symfonic_site.environment import Environment

DATABASE, OUTBOX, LEDGER = "levers.sqlite3", "outbox.sqlite3", "ledger.sqlite3"
SECRET_KEY = "secret_key"
_FOLDERS = ("static", "queue")


def prepare(environment: Environment) -> str:
    """Make the data folder, and return the secret key, which is made on first use."""
    folder = environment.data_dir
    in_use = {
        OUTBOX: True,
        DATABASE: not environment.database_url,
        LEDGER: not environment.broker_url,
        SECRET_KEY: not environment.secret_key,
    }
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite would make its file by the umask. It gives the log the mode of the file.
        for name, is_used in in_use.items():
            if is_used and not (folder / name).exists():
                (folder / name).touch(mode=0o600)
        (folder / "static").mkdir(mode=0o700, exist_ok=True)
        for name in (*in_use, *_FOLDERS):
            for suffix in ("", "-wal", "-shm"):
                _close_to_others(folder / (name + suffix))
        return environment.secret_key or _secret_key(folder / SECRET_KEY)
    except OSError as error:
        raise ImproperlyConfigured(f"LEVERS_DATA_DIR cannot be used: {error}") from None


def _close_to_others(path: Path) -> None:
    """A copy, or a volume as Kubernetes mounts it, may have been opened up."""
    with suppress(FileNotFoundError):
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)


def _secret_key(path: Path) -> str:
    with FileLock(path.with_suffix(".lock")):
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()
