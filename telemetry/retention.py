"""Erases stored text once it is older than its tenant allows. The numbers stay."""

from datetime import datetime, timedelta

from levers.actors import Actor
from levers.models import Tenant
from telemetry.models import Turn

BATCH = 1000
_RETENTION = Actor("retention")


def erase_expired_text(tenant: Tenant, now: datetime) -> int:
    oldest = now - timedelta(days=tenant.live.composition.text_retention_days)
    expired = tenant.turns.filter(situation__isnull=False, at__lt=oldest)
    erased = 0
    while ids := list(expired.values_list("pk", flat=True)[:BATCH]):
        erased += Turn.objects.filter(pk__in=ids).update(situation=None, reply="")
    if erased:
        note_expiry(tenant, now)
    return erased


def note_expiry(tenant: Tenant, now: datetime) -> None:
    """Text expires all day long, so one entry a day stands for it."""
    if not tenant.audit.filter(actor=_RETENTION.name, at__gt=now - timedelta(days=1)).exists():
        days = tenant.live.composition.text_retention_days
        _RETENTION.did("data erased", tenant, f"Conversation text older than {days} days.")
