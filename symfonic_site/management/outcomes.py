"""What a command prints when it has published, or has tried it in a dry run."""

from collections.abc import Iterator
from itertools import chain

from django.core.management.base import BaseCommand

from dashboard.followers import effect_on_followers
from dashboard.formats import dollars, percent
from dashboard.verdicts import ROUTING, verdict_line
from levers.core.composition import Composition
from levers.models import Tenant, Version
from levers.tenants import descendant_ids, with_live_versions
from symfonic_site.management.base import author, progress, replay_with_progress
from telemetry.forecast.stored import current_forecast
from telemetry.previews import compare
from telemetry.readiness import readiness_by_lever


def show_changes(command: BaseCommand, heading: str, changes: list[str]) -> None:
    command.stdout.write("\n  ".join([heading, *changes]))


def show_unchanged(command: BaseCommand, version: Version) -> None:
    command.stdout.write(f"{version.composition.slug}: unchanged at version {version.number}")


def show_published(
    command: BaseCommand, version: Version, advice: list[str], *, dry_run: bool, is_rolling: bool
) -> None:
    """`is_rolling` is whether a guarded rollout was running before."""
    composition = version.composition
    verb = "would publish" if dry_run else "published"
    show_changes(command, f"{composition.slug}: {verb} version {version.number}", version.changes)
    for remark in advice:
        command.stderr.write(f"{composition.slug}: {remark}")
    if reach := _reach(composition, is_rolling=is_rolling):
        command.stdout.write(f"  {reach}")
    # After a dry run, this is the tenant as it was, if it was at all.
    for tenant in with_live_versions().filter(slug=composition.slug):
        for line in _replay(tenant, composition) if dry_run else _verdicts(tenant):
            command.stdout.write(f"  {line}")
        for line in _followers(tenant, composition, dry_run=dry_run):
            command.stdout.write(f"  {line}")


def _followers(base: Tenant, composition: Composition, *, dry_run: bool) -> list[str]:
    if dry_run:
        return list(chain(*effect_on_followers(base, composition, author())))
    count = len(descendant_ids(base))
    return [f"Tenants that follow it: {count:,}."] if count else []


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
