from django.conf import settings
from django.core.management.base import CommandError

from runtime.demo.history import fill_history
from symfonic_site import administrator
from symfonic_site.management.base import progress
from symfonic_site.management.commands import serve


class Command(serve.Command):
    help = "Serve five sample tenants, with simulated history and traffic, from their own data."
    children = (*serve.Command.children, "demo_traffic")

    def prepare(self) -> str | None:
        if not settings.LEVERS_DEMO:
            raise CommandError("start the demo with `symfonic-levers demo`")
        with progress("Simulating history", "conversations") as bar:
            for done, bar.total in fill_history():
                bar.update(done - bar.n)
        return administrator.first_password(renew=True)
