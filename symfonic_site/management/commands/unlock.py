from typing import Any

from axes.utils import reset
from django.contrib.auth.models import User
from django.core.management.base import CommandError, CommandParser

from symfonic_site.lockout import counted_as
from symfonic_site.management.base import LeversCommand, author


class Command(LeversCommand):
    help = "Forget a user's failed sign-ins, from every address, which ends a lockout."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        if not User.objects.filter(username=username).exists():
            raise CommandError(f"there is no user named {username!r}")
        if not reset(username=counted_as(username)):
            self.stdout.write(f"{username} has no failed sign-ins.")
            return
        author().did("account saved", None, f"The failed sign-ins of {username} were forgotten.")
        self.stdout.write(f"Unlocked {username}.")
