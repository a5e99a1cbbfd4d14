"""What the product's commands share."""

import getpass
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand, CommandError
from tqdm import tqdm

from levers.actors import Actor
from levers.core.validation import CompositionError
from levers.core.wire import MalformedError
from levers.models import Tenant, Via
from levers.tenants import UnknownTenantError
from telemetry.replay import replay, stale_turns


class LeversCommand(BaseCommand):
    requires_system_checks = ()  # They import every page, which doubles the start-up time.
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.stderr.style_func = None  # Progress and notes go there too, and are not errors.
        try:
            return super().execute(*args, **options)
        except (
            CompositionError,
            ImproperlyConfigured,
            MalformedError,
            UnknownTenantError,
        ) as error:
            raise CommandError(error) from None


def author() -> Actor:
    try:
        return Actor(getpass.getuser(), Via.COMMAND)
    except (KeyError, OSError):  # A container's user may have no name.
        return Actor("command line", Via.COMMAND)


def open_input(name: str) -> BinaryIO:
    """A file that can be read more than once. `-` is standard input."""
    try:
        source = sys.stdin.buffer if name == "-" else Path(name).open("rb")  # noqa: SIM115
    except OSError as error:
        raise CommandError(f"cannot read {name}: {error.strerror}") from None
    if source.seekable():
        return source
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    shutil.copyfileobj(source, copy)
    copy.seek(0)
    return copy


def progress(what: str, unit: str, total: int | None = None) -> "tqdm[NoReturn]":
    """A bar on standard error, which appears only if the work takes more than a second."""
    interval = 0.2 if sys.stderr.isatty() else 2
    return tqdm(desc=what, unit=f" {unit}", total=total, delay=1, mininterval=interval)


def replay_with_progress(tenant: Tenant) -> None:
    if stale := stale_turns(tenant):
        with progress("Replaying", "turns", stale) as bar:
            for count in replay(tenant):
                bar.update(count)
