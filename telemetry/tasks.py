"""Background jobs. Each finds its work in the database, so a lost message only delays it."""

from celery import shared_task
from django.utils import timezone

from levers.models import Tenant
from levers.tenants import with_live_versions
from telemetry import replay
from telemetry.calls import price_unpriced_calls
from telemetry.evidence import routing_totals
from telemetry.retention import erase_expired_text


@shared_task
def replay_tenant(tenant_id: int) -> int:
    tenant = with_live_versions().filter(pk=tenant_id).first()
    return sum(replay.replay(tenant)) if tenant else 0


@shared_task
def price_calls() -> int:
    return price_unpriced_calls()


@shared_task
def catch_up() -> None:
    """Do whatever is outstanding, including what a command or a crash left behind."""
    tenants = list(with_live_versions())
    for tenant in tenants:
        erase_expired_text(tenant, timezone.now())
    price_unpriced_calls()
    for tenant_id, totals in routing_totals(tenants).items():
        if totals.stale_turns:
            replay_tenant(tenant_id)


def refresh_evidence(tenant: Tenant) -> None:
    """For a web request: replay one batch at once, and leave anything larger to the worker."""
    stale = replay.stale_turns(tenant)
    if stale > replay.BATCH:
        replay_tenant.delay(tenant.pk)
    elif stale:
        replay_tenant(tenant.pk)
