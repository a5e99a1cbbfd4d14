from typing import Any

from symfonic_site.beat import start_beat
from symfonic_site.management.base import LeversCommand
from symfonic_site.supervisor import stop_signal


class Command(LeversCommand):
    help = "Schedule the workers' jobs and watch rollouts. Run one beside `serve --no-worker`."

    def handle(self, *args: Any, **options: Any) -> None:
        stop = stop_signal()
        start_beat()
        stop.wait()
