from typing import Any

from django.core.management.base import CommandError, CommandParser

from symfonic_site.management.base import LeversCommand, author
from symfonic_site.models import Identity


class Command(LeversCommand):
    help = "Forget which OIDC account signs in as a user, so that the address counts again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        deleted, _ = Identity.objects.filter(user__username=username).delete()
        if not deleted:
            raise CommandError(f"no user named {username!r} is linked to an OIDC account")
        author().did("account saved", None, f"{username} was unlinked from their OIDC account.")
        self.stdout.write(f"Unlinked {username}.")
