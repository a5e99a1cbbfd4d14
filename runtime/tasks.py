import time
from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from celery import shared_task
from django.utils import timezone

from levers.actors import Actor
from levers.models import Tenant
from levers.tenants import with_live_versions
from runtime import erasure
from runtime.ledger.file_store import FileStore
from runtime.stored.conversations import expire_conversations
from runtime.stored.episodes import write_due_episodes
from telemetry.models import Erasure
from telemetry.pacing import ends_within, paced
from telemetry.retention import expire_records
from telemetry.tasks import carrying_on
from telemetry.unpriced import price_some_hours

_TURN_SECONDS = 10  # A long job then queues again, so that the others get their turn.
_REQUEST_SECONDS = 0.7


@shared_task
def expire_ledger() -> None:
    """Redis expires its entries by itself."""
    with closing(FileStore()) as ledger:
        while ledger.forget_some_expired(time.time()):
            time.sleep(0.02)  # The gateway waits for this lock, so leave it mostly free.


@shared_task
def expire_data(first_tenant_id: int = 0) -> None:
    """It carries on from where it stopped, as the first tenants may always have more to expire."""
    now, deadline = timezone.now(), time.monotonic() + _TURN_SECONDS
    for tenant in with_live_versions().filter(pk__gte=first_tenant_id).order_by("pk"):
        batches = chain(expire_conversations(tenant, now), expire_records(tenant, now))
        with carrying_on(f"The expiry of {tenant.slug}"):
            if not ends_within(deadline - time.monotonic(), batches):
                expire_data.delay(tenant.pk)
                return
    sum(paced(iter(price_some_hours, 0)))


@shared_task
def finish_erasures() -> None:
    if not ends_within(_TURN_SECONDS, _erasing()):
        finish_erasures.delay()


def _erasing() -> Iterator[int]:
    for unfinished in Erasure.objects.filter(finished_at=None).order_by("pk"):
        with carrying_on(f"Erasure {unfinished.pk}"):
            yield from erasure.carry_on(unfinished)


def erase_now_or_soon(tenant: Tenant, kind: str, given: str, actor: Actor) -> Erasure | None:
    """For a web request. None means that the tenant itself is gone."""
    begun = erasure.begin(tenant, kind, given, actor)
    if not ends_within(_REQUEST_SECONDS, erasure.carry_on(begun)):
        finish_erasures.delay()
    return Erasure.objects.filter(pk=begun.pk).first()


@shared_task
def write_episodes() -> int:
    return write_due_episodes(timezone.now())
