"""The settings for the database and the broker: files in the data folder, or servers."""

from pathlib import Path
from typing import Any

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

_POSTGRES_OPTIONS = {
    "connect_timeout": 3,
    # A server that vanishes without a word is given up after some ten seconds, not two hours.
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
    # The pool's retries back off without bound. Giving up early lets the next query start afresh.
    "pool": {"min_size": 1, "max_size": 10, "timeout": 5, "reconnect_timeout": 2},
}


def database(url: str, data_dir: Path) -> dict[str, Any]:
    if not url:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": data_dir / "levers.sqlite3",
            "OPTIONS": {
                # Several processes write, and a transaction that began as a read cannot wait.
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                # Without the last, erased text would linger in the file's free pages.
                "init_command": (
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON"
                ),
            },
        }
    # No error quotes the URL, as it holds a password.
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("LEVERS_DATABASE_URL must start with postgres://")
    try:
        parsed = dict(dj_database_url.parse(url, conn_health_checks=True))
    except ValueError:
        raise ImproperlyConfigured(
            "LEVERS_DATABASE_URL is not a valid URL. Percent-encode any / ? # @ in its password."
        ) from None
    given: Any = parsed.get("OPTIONS", {})
    return parsed | {"OPTIONS": _POSTGRES_OPTIONS | given}


def broker(url: str, data_dir: Path) -> tuple[str | None, dict[str, Any]]:
    """Kombu's transport, and its options."""
    if url.startswith(("redis://", "rediss://")):
        return None, {"socket_connect_timeout": 1, "socket_timeout": 2, "socket_keepalive": True}
    if url:
        raise ImproperlyConfigured("LEVERS_BROKER_URL must start with redis:// or rediss://")
    queue = data_dir / "queue"
    queue.mkdir(mode=0o700, exist_ok=True)
    return "symfonic_site.file_queue:Transport", {
        "data_folder_in": str(queue),
        "data_folder_out": str(queue),
        "control_folder": str(data_dir / "queue-control"),
        "polling_interval": 0.2,
    }
