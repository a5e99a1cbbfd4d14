from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

_LOCK_ID = int.from_bytes(b"levers")


def migrate_if_needed() -> None:
    with alone():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False)


def cause_of(error: Exception) -> Exception:
    """The pool says only that it got no connection, so ask the server itself."""
    if connection.vendor == "postgresql":
        import psycopg

        try:
            psycopg.connect(**connection.get_connection_params()).close()
        except psycopg.OperationalError as cause:
            return cause
    return error


@contextmanager
def alone() -> Iterator[None]:
    """Among all the processes that use this database, on whichever machine."""
    if connection.vendor == "sqlite":
        with FileLock(settings.LEVERS_DATA_DIR / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_LOCK_ID])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_LOCK_ID])
