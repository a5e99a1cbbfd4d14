from typing import Any

from symfonic_site.management.base import LeversCommand
from symfonic_site.supervisor import stop_signal
from telemetry import writer
from telemetry.outbox import Outbox
from telemetry.prices import load_list_prices
from telemetry.sink import store_events


class Command(LeversCommand):
    help = "Move events from the outbox to the database. `serve` runs this for you."

    def handle(self, *args: Any, **options: Any) -> None:
        stop = stop_signal()
        load_list_prices()  # Now, so that the first call does not wait for it.
        writer.run(Outbox(), store_events, stop)
