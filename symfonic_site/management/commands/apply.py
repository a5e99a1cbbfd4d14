from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from dashboard.formats import dollars, percent
from dashboard.verdicts import ROUTING, verdict_line
from levers.catalogue import advice_on
from levers.core.composition import Composition
from levers.core.composition_file import load_file
from levers.files import apply_file
from levers.models import Rollout, Tenant
from levers.tenants import with_live_versions
from symfonic_site.management.base import (
    LeversCommand,
    author,
    open_input,
    progress,
    replay_with_progress,
)
from telemetry.forecast.stored import current_forecast
from telemetry.previews import compare
from telemetry.readiness import readiness_by_lever


class Command(LeversCommand):
    help = "Publish the providers and tenants in a composition file: all of them, or none."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="a YAML file, or - for standard input")
        parser.add_argument("--dry-run", action="store_true", help="only show what would change")

    def handle(self, *args: Any, file: str, dry_run: bool, **options: Any) -> None:
        with open_input(file) as source:
            composition_file = load_file(source.read())
        rolling = set(Rollout.shares())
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
            if reach := _reach(version.composition, is_rolling=version.tenant_id in rolling):
                self.stdout.write(f"  {reach}")
            # After a dry run, this is the tenant as it was, if it was at all.
            for tenant in with_live_versions().filter(slug=version.composition.slug):
                lines = _replay(tenant, version.composition) if dry_run else _verdicts(tenant)
                for line in lines:
                    self.stdout.write(f"  {line}")

    def _show(self, heading: str, changes: list[str]) -> None:
        self.stdout.write("\n  ".join([heading, *changes]))


def _reach(composition: Composition, *, is_rolling: bool) -> str:
    if composition.tool_routing_mode != "enforce":
        return "This ends the guarded rollout." if is_rolling else ""
    if is_rolling:
        return "The guarded rollout goes on."
    return "Enforce covers every conversation, so misses can no longer be seen."


def _replay(tenant: Tenant, candidate: Composition) -> Iterator[str]:
    if not tenant.turns.exists():
        return
    with progress("Replaying", "turns") as bar:
        found = compare(tenant, candidate, lambda done: bar.update(done - bar.n))
    sides = found.before, found.after
    figures = {
        "recall": [percent(side.totals.recall) for side in sides],
        "schema tokens saved": [percent(side.totals.saved_share) for side in sides],
        "net saving": [dollars(side.readiness.net_saving) for side in sides],
    }
    changes = ", ".join(f"{name} {old} → {new}" for name, (old, new) in figures.items())
    yield f"Replay of {found.after.totals.turns:,} turns: {changes}"
    yield f"{found.newly_missed:,} newly missed, {found.newly_fixed:,} newly fixed"
    yield verdict_line(found.after.readiness)


def _verdicts(tenant: Tenant) -> Iterator[str]:
    """For each lever that is in use."""
    composition = tenant.live.composition
    replay_with_progress(tenant)
    for setting, readiness in readiness_by_lever(
        tenant, current_forecast(tenant, can_wait=True)
    ).items():
        if getattr(composition, setting) != "off" or (
            setting == ROUTING and composition.withholds_tools
        ):
            yield verdict_line(readiness, setting)
