"""Opens the installation from inside someone else's program."""

import threading

import django
from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from runtime.stored.database import right_now

_opening = threading.Lock()


def open_installation() -> None:
    with _opening:
        if not settings.configured:
            from symfonic_site import settings as ours

            # Named as a module, they would also set the program's time zone and logging.
            values = {name: value for name, value in vars(ours).items() if name.isupper()}
            settings.configure(**values, LOGGING_CONFIG=None)
            django.setup()
            from symfonic_site.database import migrate_if_needed

            right_now(migrate_if_needed)
        elif not apps.is_installed("symfonic_site"):
            raise ImproperlyConfigured(
                "This process already runs another Django project, so it cannot open a stored "
                "tenant. Use the HTTP API, or a FrameworkConfig."
            )
