from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from levers.catalogue import advice_on
from levers.core.composition_file import load_file
from levers.core.yaml_size import MOST_BYTES
from levers.files import apply_file
from levers.models import Rollout
from symfonic_site.management.base import LeversCommand, author, open_input
from symfonic_site.management.outcomes import show_changes, show_published, show_unchanged


class Command(LeversCommand):
    help = "Publish the providers and tenants in a composition file: all of them, or none."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="a YAML file, or - for standard input")
        parser.add_argument("--dry-run", action="store_true", help="only show what would change")

    def handle(self, *args: Any, file: str, dry_run: bool, **options: Any) -> None:
        with open_input(file) as source:
            composition_file = load_file(source.read(MOST_BYTES + 1))
        rolling = set(Rollout.shares())
        with transaction.atomic():
            applied = apply_file(composition_file, author())
            advice = {v.pk: advice_on(v.tenant_id, v.composition) for v in applied.published}
            transaction.set_rollback(dry_run)
        for name, changes in applied.shared_changes.items():
            show_changes(self, f"{name}: {'would be saved' if dry_run else 'saved'}", changes)
        for version in applied.unchanged:
            show_unchanged(self, version)
        for version in applied.published:
            is_rolling = version.tenant_id in rolling
            show_published(
                self, version, advice[version.pk], dry_run=dry_run, is_rolling=is_rolling
            )
