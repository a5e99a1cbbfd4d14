import os
import threading
import time
import warnings
from typing import Any

from celery.beat import Scheduler, Service
from celery.exceptions import SecurityWarning
from django.db import close_old_connections

from symfonic_site.celery import app
from symfonic_site.management.base import LeversCommand
from symfonic_site.supervisor import follow_supervisor
from telemetry.tasks import carrying_on, watch

_WATCH_EVERY_SECONDS = 20


class Command(LeversCommand):
    help = "Run the Celery worker and its schedule, and watch rollouts. `serve` runs this for you."

    def handle(self, *args: Any, **options: Any) -> None:
        # A job loses nothing when it is cut short, and Celery's own shutdown takes six seconds.
        follow_supervisor(lambda: os._exit(0))
        # Its advice for root, to pass --uid, is about an option that this command does not have.
        warnings.simplefilter("ignore", SecurityWarning)
        os.nice(10)  # Calls that someone is waiting for come first.
        # A thread, where Celery's `--beat` would fork a process that outlives a killed worker.
        beat = Service(app, scheduler_cls=Scheduler)
        threading.Thread(target=beat.start, daemon=True).start()
        threading.Thread(target=_keep_watch, daemon=True).start()
        alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        app.worker_main(["--quiet", "worker", "--pool=solo", "--loglevel=WARNING", *alone])


def _keep_watch() -> None:
    while True:
        time.sleep(_WATCH_EVERY_SECONDS)
        with carrying_on("Watching rollouts"):
            close_old_connections()
            watch()
