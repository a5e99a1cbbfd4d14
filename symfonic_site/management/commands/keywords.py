from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.db import transaction

from levers.catalogue import advice_on
from levers.core.keyword_files import MAX_BYTES, read_keyword_file, write_csv, write_xlsx
from levers.models import Rollout, Tenant
from levers.publishing import publish
from levers.tenants import get_tenant
from symfonic_site.management.base import LeversCommand, author, open_input
from symfonic_site.management.outcomes import show_published, show_unchanged


class Command(LeversCommand):
    help = "Import or export a tenant's keyword map as a table."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        importing = actions.add_parser("import", help="replace the map with a file's")
        importing.add_argument("tenant")
        importing.add_argument("file", help="CSV or XLSX, or - for standard input")
        importing.add_argument(
            "--publish", action="store_true", help="without it, only show what would change"
        )
        exporting = actions.add_parser("export", help="print the map as CSV")
        exporting.add_argument("tenant")
        exporting.add_argument("--xlsx", action="store_true", help="print a workbook instead")

    def handle(self, *args: Any, action: str, tenant: str, **options: Any) -> None:
        if action == "import":
            self._import(get_tenant(tenant), options["file"], dry_run=not options["publish"])
        else:
            self._export(get_tenant(tenant), as_xlsx=options["xlsx"])

    def _import(self, tenant: Tenant, name: str, *, dry_run: bool) -> None:
        base = tenant.live
        with open_input(name) as source:
            file = read_keyword_file(source.read(MAX_BYTES + 1))
        for note in file.notes:
            self.stderr.write(note)
        edited = file.applied_to(base.composition)
        if edited == base.composition:
            show_unchanged(self, base)
            return
        is_rolling = tenant.pk in Rollout.shares()
        with transaction.atomic():
            version = publish(tenant, edited, author(), base)
            transaction.set_rollback(dry_run)
        advice = advice_on(tenant.pk, version.composition)
        show_published(self, version, advice, dry_run=dry_run, is_rolling=is_rolling)
        if dry_run:
            self.stderr.write("Nothing has changed. Add --publish to publish this.")

    def _export(self, tenant: Tenant, *, as_xlsx: bool) -> None:
        if not as_xlsx:
            self.stdout.write(write_csv(tenant.live.composition).decode())
        elif self.stdout.isatty():
            raise CommandError("a workbook is not text; add `> keywords.xlsx` to save it")
        else:
            self.stdout.buffer.write(write_xlsx(tenant.live.composition))
