from typing import Any

from django.contrib.auth.management.commands import changepassword

from symfonic_site.management.base import author


class Command(changepassword.Command):
    """Django's own, with an entry in the audit log."""

    def handle(self, *args: Any, **options: Any) -> str | None:
        outcome = super().handle(*args, **options)
        author().did("account saved", None, f"{outcome}.")
        return outcome
