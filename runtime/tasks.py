import time
from contextlib import closing

from celery import shared_task
from django.utils import timezone

from levers.tenants import with_live_versions
from runtime.ledger import Ledger
from runtime.stored.conversations import erase_expired_conversations
from runtime.stored.episodes import write_due_episodes


@shared_task
def expire_ledger() -> None:
    with closing(Ledger()) as ledger:
        while ledger.forget_some_expired(time.time()):
            time.sleep(0.02)  # The gateway waits for this lock, so leave it mostly free.


@shared_task
def expire_conversations() -> None:
    for tenant in with_live_versions():
        erase_expired_conversations(tenant, timezone.now())


@shared_task
def write_episodes() -> int:
    return write_due_episodes(timezone.now())
