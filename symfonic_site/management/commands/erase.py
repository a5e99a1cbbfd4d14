import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from dashboard.erased import listed, what_stays
from levers.tenants import get_tenant
from runtime.erasure import Kind, begin, carry_on, preview, subject_of
from symfonic_site.management.base import LeversCommand, author, progress
from telemetry.heartbeats import check_secret_key
from telemetry.pacing import paced


class Command(LeversCommand):
    help = "Erase one conversation, one end user or all of a tenant's data. The bill stays."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant")
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("--conversation", metavar="ID")
        what.add_argument("--end-user", metavar="ID", help="as clients send it")
        what.add_argument("--all", action="store_const", const="", help="keeps its settings")
        parser.add_argument("--yes", action="store_true", help="do not ask first")

    def handle(self, *args: Any, yes: bool, **options: Any) -> None:
        check_secret_key()  # Under another key, an end user's hash would match nothing.
        tenant = get_tenant(options["tenant"])
        kind = next(kind for kind in Kind.values if options.get(kind) is not None)
        subject = subject_of(tenant, kind, options[kind])
        if not yes:
            self._ask(listed(preview(tenant, kind, subject)))
        erasure = begin(tenant, kind, subject, author())
        with progress("Erasing", "rows") as bar:
            for count in paced(carry_on(erasure)):
                bar.update(count)
        erasure.refresh_from_db()
        erased = listed(erasure.erased)
        self.stdout.write(f"Erased {erased}." if erased else "Nothing was stored.")
        if stays := what_stays(erasure):
            self.stdout.write(stays)

    def _ask(self, found: str) -> None:
        self.stderr.write(f"Found {found or 'no turn, conversation or memory'}.")
        if not sys.stdin.isatty():
            raise CommandError("Nothing was erased. Add --yes to erase for good.")
        self.stderr.write("Erase for good? [y/N] ", ending="")
        self.stderr.flush()
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise CommandError("Nothing was erased.")
