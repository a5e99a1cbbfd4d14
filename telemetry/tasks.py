"""Background jobs. Each finds its work in the database, so a lost message only delays it."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from celery import shared_task
from django.core.cache import cache
from django.db.models import F
from django.utils import timezone

from levers.actors import Actor
from levers.core.changes import ConflictError
from levers.core.composition import Composition
from levers.models import Rollout, Tenant
from levers.tenants import with_live_versions
from telemetry import alerts, heartbeats, previews, replay, rollouts, uploads
from telemetry.calls import price_unpriced_calls
from telemetry.evidence import routing_totals
from telemetry.forecast.bills import Forecast
from telemetry.forecast.stored import current_forecast
from telemetry.learning import runs
from telemetry.models import Learning, Preview, Upload
from telemetry.standings import note_standing
from telemetry.turns import forget_early_calls

logger = logging.getLogger(__name__)

_FORECASTING_SECONDS = 10
_ASK_AGAIN_SECONDS = 3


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
def import_upload(upload_id: int) -> None:
    if tenant := uploads.run_upload(upload_id):
        judge_tenants([tenant.pk])


@shared_task
def learn(learning_id: int) -> None:
    if learning := Learning.claim(learning_id):
        with learning.attended():
            runs.run(learning)


@shared_task
def catch_up() -> None:
    """Do whatever is outstanding, including what a command or a crash left behind."""
    tenants, now = list(with_live_versions()), timezone.now()
    heartbeats.note_jobs_running()
    for tenant in tenants:
        runs.start_if_due(tenant, now)
    for upload_id in Upload.waiting().values_list("pk", flat=True):
        with carrying_on(f"Upload {upload_id}"):
            import_upload(upload_id)
    forget_early_calls(now)
    price_unpriced_calls()
    for tenant_id, totals in routing_totals(tenants).items():
        if totals.stale_turns:
            with carrying_on(f"The replay of tenant {tenant_id}"):
                replay_tenant(tenant_id)
    Preview.objects.filter(created_at__lt=now - timedelta(days=1)).delete()
    for preview_id in Preview.waiting().values_list("pk", flat=True):
        with carrying_on(f"Preview {preview_id}"):
            preview(preview_id)
    for learning_id in Learning.waiting().values_list("pk", flat=True)[:1]:  # Each takes a while.
        with carrying_on(f"Learning {learning_id}"):
            learn(learning_id)


@shared_task
def judge_tenants(tenant_ids: list[int]) -> None:
    for tenant in with_live_versions().filter(pk__in=tenant_ids):
        with carrying_on(f"The forecast of {tenant.slug}"):
            if replay.stale_turns(tenant):
                replay_tenant(tenant.pk)
            note_standing(tenant, current_forecast(tenant, can_wait=True))


@shared_task
def forecast_some() -> None:
    """Each tenant in turn, and only for a while, so that the other jobs get theirs."""
    deadline = time.monotonic() + _FORECASTING_SECONDS
    in_turn = Tenant.objects.order_by(F("standing__checked_at").asc(nulls_first=True))
    for tenant_id in list(in_turn.values_list("pk", flat=True)):
        judge_tenants([tenant_id])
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
        judge_tenants.delay([tenant.pk])
    return forecast


def preview_now_or_soon(tenant: Tenant, candidate: Composition) -> Preview:
    """For a web request."""
    found, is_new = previews.find_or_start(tenant, candidate)
    if is_new:
        (preview if found.total <= previews.AT_ONCE else preview.delay)(found.pk)
        found.refresh_from_db()
    return found


def judge_soon(tenant_ids: list[int]) -> None:
    """For a web request. A page that waits asks every second, and must not flood the queue."""
    if due := [pk for pk in tenant_ids if cache.add(f"judging-{pk}", True, _ASK_AGAIN_SECONDS)]:
        judge_tenants.delay(due)


def learn_soon(tenant: Tenant, actor: Actor, start: Callable[[], Learning]) -> Learning:
    """For a web request. There is one worker, and other tenants wait for it too."""
    if tenant.learnings.filter(result__isnull=True).exists():
        raise ConflictError("This tenant is already learning. Wait until that has ended.")
    learning = start()
    actor.did("learning started", tenant, f"A draft of {learning.setting} is being made.")
    learn.delay(learning.pk)
    return learning
