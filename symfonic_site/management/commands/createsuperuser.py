from typing import Any

from django.contrib.auth.management.commands import createsuperuser
from django.contrib.auth.models import User

from symfonic_site.management.base import author


class Command(createsuperuser.Command):
    """Django's own, with an entry in the audit log."""

    def handle(self, *args: Any, **options: Any) -> None:
        known = list(User.objects.values_list("pk", flat=True))
        super().handle(*args, **options)
        for user in User.objects.filter(is_superuser=True).exclude(pk__in=known):
            author().did("access granted", None, f"{user} is an administrator.")
