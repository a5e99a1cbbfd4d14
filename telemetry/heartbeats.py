"""How each instance is doing, kept in the database so that any dashboard can say so."""

import secrets
import socket
import time
from datetime import datetime, timedelta
from functools import cache

import msgspec
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.models import QuerySet
from django.utils import timezone
from msgspec import Struct

from levers.sealing import key_fingerprint
from telemetry.models import Heartbeat
from telemetry.outbox import Backlog

EVERY_SECONDS = 3
JOBS = "jobs"
REMEMBERED_FOR = timedelta(days=1)
_LATE_SECONDS = 10


class Status(Struct, frozen=True):
    """The first three say what works."""

    database: bool = True
    ledger: bool = True
    disk: bool = True
    outbox: Backlog = Backlog()

    @property
    def is_late(self) -> bool:
        return self.outbox.oldest_seconds >= _LATE_SECONDS

    @property
    def is_ok(self) -> bool:
        return self.database and self.ledger and self.disk and not self.is_late

    @property
    def losses(self) -> int:
        return self.outbox.rejected + self.outbox.unrecorded


@cache
def own_name() -> str:
    """An instance is its data folder, whichever machine or container that is mounted in."""
    path = settings.LEVERS_DATA_DIR / "instance"
    if not path.exists():
        path.write_text(secrets.token_hex(8))
    return str(path.read_text())


def status_of(heartbeat: Heartbeat) -> Status:
    return msgspec.convert(heartbeat.status, Status)


def report(status: Status) -> None:
    last, now = Heartbeat.objects.filter(name=own_name()).first(), timezone.now()
    has_lost_more = last and last.status and status.losses > status_of(last).losses
    lost_at = now if has_lost_more else last.lost_at if last else None
    Heartbeat(
        name=own_name(),
        at=now,
        host=socket.gethostname(),
        key_fingerprint=key_fingerprint(),
        uses_redis=bool(settings.LEVERS_REDIS_URL),
        status=msgspec.to_builtins(status),
        lost_at=lost_at,
    ).save()


def sign_off() -> None:
    Heartbeat.objects.filter(name=own_name()).delete()


def note_jobs_running() -> None:
    Heartbeat(JOBS, timezone.now()).save()
    Heartbeat.objects.filter(at__lt=timezone.now() - REMEMBERED_FOR).delete()


def jobs_last_ran() -> datetime:
    """Or else when that was first asked."""
    return Heartbeat.objects.get_or_create(name=JOBS, defaults={"at": timezone.now()})[0].at


def check_fit_with_others() -> None:
    """Refuse to work beside an instance with which this one would give wrong results."""
    unshared = _others().filter(uses_redis=False) if settings.LEVERS_REDIS_URL else _others()
    if other := _alive_among(unshared):
        raise ImproperlyConfigured(
            f"An instance on {other.host} already uses this database. Several instances must "
            "share their ledger: give them all the same LEVERS_BROKER_URL."
        )
    check_secret_key()


def check_secret_key() -> None:
    if other := _alive_among(_others().exclude(key_fingerprint=key_fingerprint())):
        raise ImproperlyConfigured(
            f"An instance on {other.host} uses this database with another secret key. Set "
            "LEVERS_SECRET_KEY to that one; unless it was given one, it is in the file "
            "`secret_key` of its data folder."
        )


def _others() -> QuerySet[Heartbeat]:
    return Heartbeat.objects.exclude(name__in=[own_name(), JOBS])


def _alive_among(heartbeats: QuerySet[Heartbeat]) -> Heartbeat | None:
    """A recent heartbeat may be a killed process's last, or come from a backup. So wait for one."""
    now = timezone.now()
    if heartbeats.filter(at__gt=now - timedelta(seconds=2 * EVERY_SECONDS)).exists():
        time.sleep(2 * EVERY_SECONDS)
    return heartbeats.filter(at__gt=now).first()
