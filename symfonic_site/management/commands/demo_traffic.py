from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from runtime.demo.trickle import trickle
from symfonic_site.management.base import LeversCommand
from symfonic_site.supervisor import stop_signal


class Command(LeversCommand):
    help = "Keep simulated calls going. `demo` runs this for you."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.LEVERS_DEMO:
            raise CommandError("simulated traffic is for the demo's data only")
        trickle(stop_signal())
