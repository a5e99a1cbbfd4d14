"""How each instance is doing, kept in the database so that any dashboard can say so."""

import secrets
import socket
import time
from datetime import datetime, timedelta

import msgspec
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.models import QuerySet
from django.utils import timezone
from msgspec import Struct

from levers.sealing import key_fingerprint
from telemetry.models.instances import Heartbeat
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
    _own_heartbeat(status=msgspec.to_builtins(status), lost_at=lost_at).save()


def _own_heartbeat(**fields: object) -> Heartbeat:
    return Heartbeat(
        own_name(),
        timezone.now(),
        socket.gethostname(),
        key_fingerprint(),
        bool(settings.LEVERS_REDIS_URL),
        **fields,
    )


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
    own = _own_heartbeat()
    others = Heartbeat.objects.exclude(name__in=[own.name, JOBS])
    if other := _alive_among(others.filter(uses_redis=False) if own.uses_redis else others):
        raise ImproperlyConfigured(
            f"An instance on {other.host} already uses this database. Several instances must "
            "share their ledger: give them all the same LEVERS_BROKER_URL."
        )
    if other := _alive_among(others.exclude(key_fingerprint=own.key_fingerprint)):
        raise ImproperlyConfigured(
            f"An instance on {other.host} uses this database with another secret key. Set "
            "LEVERS_SECRET_KEY to that one; unless it was given one, it is in the file "
            "`secret_key` of its data folder."
        )


def _alive_among(heartbeats: QuerySet[Heartbeat]) -> Heartbeat | None:
    """A recent heartbeat may be a killed process's last, or come from a backup. So wait for one."""
    now = timezone.now()
    if heartbeats.filter(at__gt=now - timedelta(seconds=2 * EVERY_SECONDS)).exists():
        time.sleep(2 * EVERY_SECONDS)
    return heartbeats.filter(at__gt=now).first()
