"""Runs PostgreSQL's own tools against the installation's database."""

import os
import subprocess
from pathlib import Path

from django.db import connection

from symfonic_site.backups.manifest import BackupError


def dump(path: Path) -> None:
    _run("pg_dump", "--format=custom", f"--file={path}")


def restore(path: Path) -> None:
    _run("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(path))


def _run(program: str, *options: str) -> None:
    # As for `dbshell`: the password goes in the environment, where other users cannot see it.
    arguments, variables = connection.client.settings_to_cmd_args_env(connection.settings_dict, [])
    _, *address, name = arguments
    try:
        done = subprocess.run(
            [program, *address, f"--dbname={name}", "--no-password", *options],
            env=os.environ | (variables or {}),
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    except FileNotFoundError:
        raise BackupError(
            f"{program} was not found. Install PostgreSQL's client tools, as new as the server."
        ) from None
    if done.returncode:
        raise BackupError(done.stderr.strip() or f"{program} ended with status {done.returncode}")
