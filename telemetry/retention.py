"""Erases stored text once it is older than its tenant allows. The numbers stay."""

from datetime import datetime, timedelta

from levers.models import Tenant
from telemetry.models import Turn

BATCH = 1000


def erase_expired_text(tenant: Tenant, now: datetime) -> int:
    oldest = now - timedelta(days=tenant.live.composition.text_retention_days)
    expired = tenant.turns.filter(situation__isnull=False, at__lt=oldest)
    erased = 0
    while ids := list(expired.values_list("pk", flat=True)[:BATCH]):
        erased += Turn.objects.filter(pk__in=ids).update(situation=None, reply="")
    return erased
