"""Background jobs. Each finds its work in the database, so a lost message only delays it."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from celery import shared_task
from django.db.models import OuterRef, Subquery
from django.utils import timezone

from levers.core.changes import ConflictError
from levers.core.composition import Composition
from levers.models import Rollout, Tenant
from levers.tenants import with_live_versions
from telemetry import alerts, previews, replay, rollouts
from telemetry.calls import price_unpriced_calls
from telemetry.evidence import routing_totals
from telemetry.forecast.bills import Forecast
from telemetry.forecast.stored import current_forecast
from telemetry.models import Preview, StoredForecast
from telemetry.retention import erase_expired_text

logger = logging.getLogger(__name__)

_FORECASTING_SECONDS = 10


@contextmanager
def carrying_on(what: str) -> Iterator[None]:
    """One tenant's failure must not keep a job from the others."""
    try:
        yield
    except Exception:
        logger.exception("%s failed", what)


@shared_task
def replay_tenant(tenant_id: int) -> int:
    tenant = with_live_versions().filter(pk=tenant_id).first()
    return sum(replay.replay(tenant)) if tenant else 0


@shared_task
def price_calls() -> int:
    return price_unpriced_calls()


@shared_task
def preview(preview_id: int) -> None:
    previews.run_preview(preview_id)


@shared_task
def catch_up() -> None:
    """Do whatever is outstanding, including what a command or a crash left behind."""
    tenants, now = list(with_live_versions()), timezone.now()
    for tenant in tenants:
        erase_expired_text(tenant, now)
    price_unpriced_calls()
    for tenant_id, totals in routing_totals(tenants).items():
        if totals.stale_turns:
            with carrying_on(f"The replay of tenant {tenant_id}"):
                replay_tenant(tenant_id)
    Preview.objects.filter(created_at__lt=now - timedelta(days=1)).delete()
    for preview_id in previews.waiting().values_list("pk", flat=True):
        with carrying_on(f"Preview {preview_id}"):
            preview(preview_id)


@shared_task
def forecast_tenant(tenant_id: int) -> None:
    for tenant in with_live_versions().filter(pk=tenant_id):
        current_forecast(tenant, can_wait=True)


@shared_task
def forecast_some() -> None:
    """The oldest forecasts first, and only for a while, so that the other jobs get their turn."""
    made = StoredForecast.objects.filter(tenant=OuterRef("pk")).values("made_at")
    deadline = time.monotonic() + _FORECASTING_SECONDS
    for tenant in with_live_versions().order_by(Subquery(made).asc(nulls_first=True)):
        with carrying_on(f"The forecast of {tenant.slug}"):
            current_forecast(tenant, can_wait=True)
        if time.monotonic() > deadline:
            return


def watch() -> None:
    """The guard. It is no task, because it must not wait in the queue behind a long replay."""
    for rollout in Rollout.running().select_related("tenant__live_version"):
        # A conflict means that an operator got there first.
        with carrying_on(f"The check of {rollout}"), suppress(ConflictError):
            rollouts.check(rollout)
    alerts.note_refusal_spikes(timezone.now())
    alerts.send_due_alerts(timezone.now())


def refresh_evidence(tenant: Tenant) -> None:
    """For a web request: replay one batch at once, and leave anything larger to the worker."""
    stale = replay.stale_turns(tenant)
    if stale > replay.BATCH:
        replay_tenant.delay(tenant.pk)
    elif stale:
        replay_tenant(tenant.pk)


def forecast_now_or_soon(tenant: Tenant) -> Forecast | None:
    """For a web request."""
    if (forecast := current_forecast(tenant)) is None:
        forecast_tenant.delay(tenant.pk)
    return forecast


def preview_now_or_soon(tenant: Tenant, candidate: Composition) -> Preview:
    """For a web request."""
    found, is_new = previews.find_or_start(tenant, candidate)
    if is_new:
        (preview if found.total <= previews.AT_ONCE else preview.delay)(found.pk)
        found.refresh_from_db()
    return found
