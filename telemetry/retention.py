"""Expires text, rows and events, each once it is older than its tenant allows. Rollups stay."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from levers.actors import Actor
from levers.core.composition import RETAINED
from levers.core.events import id_prefix
from levers.models import Tenant
from levers.tenants import lock_tenants
from telemetry.models import Turn
from telemetry.removal import BATCH, remove_rows

TEXT, ROWS, SELECTIONS, REFUSALS = RETAINED
_RETENTION = Actor("retention")


def expire_records(tenant: Tenant, now: datetime) -> Iterator[int]:
    """In batches, yielding the size of each."""
    oldest = {setting: oldest_kept(tenant, setting, now) for setting in RETAINED}
    first_id = {setting: id_prefix(moment.timestamp()) for setting, moment in oldest.items()}
    for setting, rows in (
        (ROWS, tenant.turns.filter(at__lt=oldest[ROWS]).order_by("at")),
        (ROWS, tenant.calls.filter(pk__lt=first_id[ROWS]).order_by("pk")),
        (SELECTIONS, tenant.selections.filter(pk__lt=first_id[SELECTIONS])),
        (REFUSALS, tenant.refusals.filter(pk__lt=first_id[REFUSALS])),
    ):
        yield from expire(tenant, setting, now, rows)
    yield from _expire_text(tenant, now)
    # Whatever they would keep out has expired by now.
    tombstones = tenant.tombstones.filter(at__lt=min(oldest.values()))
    yield from iter(lambda: remove_rows(tombstones), 0)


def _expire_text(tenant: Tenant, now: datetime) -> Iterator[int]:
    turns = tenant.turns.filter(situation__isnull=False, at__lt=oldest_kept(tenant, TEXT, now))
    return expire(tenant, TEXT, now, turns, _blank)


def _blank(turns: QuerySet[Turn]) -> int:
    ids = list(turns.values_list("pk", flat=True)[:BATCH])
    return Turn.objects.filter(pk__in=ids).update(situation=None, reply="")


def oldest_kept(tenant: Tenant, setting: str, now: datetime) -> datetime:
    return now - timedelta(days=tenant.live.composition.retention[setting])


def expire(
    tenant: Tenant,
    setting: str,
    now: datetime,
    rows: QuerySet[Any],
    remove: Callable[[QuerySet[Any]], int] = remove_rows,
) -> Iterator[int]:
    """Stops at a new version, which may be someone taking back a number that was too small."""
    is_noted = False
    while rows.exists():
        with transaction.atomic():
            current = lock_tenants([tenant.pk]).get(tenant.pk)
            if current is None or current.live_version_id != tenant.live_version_id:
                return
            count = remove(rows)
            if not is_noted:
                _note_expiry(tenant, setting, now)
                is_noted = True
        yield count


def _note_expiry(tenant: Tenant, setting: str, now: datetime) -> None:
    """Data expires all day long, so one entry a day stands for each kind."""
    detail = f"{RETAINED[setting]} older than {tenant.live.composition.retention[setting]} days."
    today = tenant.audit.filter(actor=_RETENTION.name, at__gt=now - timedelta(days=1))
    if not today.filter(detail=detail).exists():
        _RETENTION.did("data erased", tenant, detail)
