from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from levers.catalogue import advice_on
from levers.core.composition_file import load_file
from levers.files import apply_file
from symfonic_site.management.base import LeversCommand, author, open_input


class Command(LeversCommand):
    help = "Publish the providers and tenants in a composition file: all of them, or none."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="a YAML file, or - for standard input")
        parser.add_argument("--dry-run", action="store_true", help="only show what would change")

    def handle(self, *args: Any, file: str, dry_run: bool, **options: Any) -> None:
        with open_input(file) as source:
            composition_file = load_file(source.read())
        with transaction.atomic():
            applied = apply_file(composition_file, author())
            advice = {v.pk: advice_on(v.tenant_id, v.composition) for v in applied.published}
            transaction.set_rollback(dry_run)
        for name, changes in applied.shared_changes.items():
            self._show(f"{name}: {'would be saved' if dry_run else 'saved'}", changes)
        for version in applied.unchanged:
            self.stdout.write(f"{version.composition.slug}: unchanged at version {version.number}")
        for version in applied.published:
            verb = "would publish" if dry_run else "published"
            self._show(
                f"{version.composition.slug}: {verb} version {version.number}", version.changes
            )
            for remark in advice[version.pk]:
                self.stderr.write(f"{version.composition.slug}: {remark}")

    def _show(self, heading: str, changes: list[str]) -> None:
        self.stdout.write("\n  ".join([heading, *changes]))
