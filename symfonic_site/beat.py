"""What happens by the clock: Celery's schedule, and the guard over rollouts."""

import threading
import time

from celery.beat import Scheduler, Service
from django.db import close_old_connections

from symfonic_site.celery import app
from telemetry.tasks import carrying_on, watch

_WATCH_EVERY_SECONDS = 20


def start_beat() -> None:
    """In threads, where Celery's `--beat` would fork a process that outlives a killed worker."""
    app.loader.import_default_modules()
    for target in (Service(app, scheduler_cls=Scheduler).start, _keep_watch):
        threading.Thread(target=target, daemon=True).start()


def _keep_watch() -> None:
    while True:
        time.sleep(_WATCH_EVERY_SECONDS)
        with carrying_on("Watching rollouts"):
            close_old_connections()
            watch()
