import time
from contextlib import closing

from celery import shared_task

from runtime.ledger import Ledger


@shared_task
def expire_ledger() -> None:
    with closing(Ledger()) as ledger:
        while ledger.forget_some_expired(time.time()):
            time.sleep(0.02)  # The gateway waits for this lock, so leave it mostly free.
