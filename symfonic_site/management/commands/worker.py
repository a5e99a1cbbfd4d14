import os
import threading
import warnings
from typing import Any

from celery.exceptions import SecurityWarning
from django.core.management.base import CommandParser

from symfonic_site.beat import start_beat
from symfonic_site.celery import app
from symfonic_site.management.base import LeversCommand
from symfonic_site.supervisor import follow_supervisor, is_supervised
from telemetry import heartbeats, writer
from telemetry.outbox import Outbox
from telemetry.sink import store_events


class Command(LeversCommand):
    help = "Run a Celery worker, which does one job at a time. `serve` runs one for you."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--beat", action="store_true", help="also do what `beat` does")

    def handle(self, *args: Any, beat: bool, **options: Any) -> None:
        # A job loses nothing when it is cut short, and Celery's own shutdown takes six seconds.
        follow_supervisor(lambda: os._exit(0))
        # Its advice for root, to pass --uid, is about an option that this command does not have.
        warnings.simplefilter("ignore", SecurityWarning)
        if is_supervised():
            os.nice(10)  # Calls that someone is waiting for come first.
        else:
            heartbeats.check_fit_with_others()
            threading.Thread(target=_store_own_calls, daemon=True).start()
        if beat:
            start_beat()
        alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        app.worker_main(["--quiet", "worker", "--pool=solo", "--loglevel=WARNING", *alone])


def _store_own_calls() -> None:
    """Writing an episode calls a model, and this machine may have no writer."""
    writer.run(Outbox(), store_events, threading.Event())
