"""Deletes a batch of rows, for expiry and erasure alike. The rollups go on counting them.

The tenant must be locked, or a replay could write back a turn that it had read.
"""

from typing import Any

from django.db import connection
from django.db.models import QuerySet

from levers.models import Tenant
from telemetry.models import Call, Grain, Rollup, RoutingRollup, Turn
from telemetry.rollups import buckets, gone, refusal_tally, routing_tally, start_of, usage_tally
from telemetry.unpriced import keep_for_pricing

BATCH = 500


def remove_rows(rows: QuerySet[Any]) -> int:
    """Returns how many went, which is 0 once none is left."""
    if rows.model is Turn:
        ids = _retire(list(rows.defer("situation", "reply", "kept", "notes", "steps")[:BATCH]))
    else:
        ids = list(rows.values_list("pk", flat=True)[:BATCH])
    batch = rows.model._default_manager.filter(pk__in=ids)
    if rows.model is Call:
        keep_for_pricing(batch.filter(priced=False))
    batch.delete()
    return len(ids)


def _retire(turns: list[Turn]) -> list[str]:
    """Moves them to rollups that only charts read, as no replay can judge them again."""
    if not turns:
        return []
    tally, digests = routing_tally(), {turn.judged_rules for turn in turns}
    for turn in turns:
        tally.remove(turn)
        turn.judged_rules = gone(turn.judged_rules)
        tally.add(turn)
    tally.save()
    RoutingRollup.objects.filter(
        tenant=turns[0].tenant_id,
        grain__in=Grain.values,
        rules__in=digests,
        start__range=(start_of(min(t.at for t in turns), Grain.DAY), max(t.at for t in turns)),
        turns=0,
    ).delete()
    return [turn.pk for turn in turns]


def remove_rollups(tenant: Tenant) -> int:
    """Only for a tenant that is being deleted, whose share of everyone's totals goes with them."""
    for tally in (refusal_tally(), usage_tally()):
        if hours := list(buckets(tally.model, tenant, None, Grain.HOUR)[:BATCH]):
            tally.take_out(hours).save(grains=())
            return tally.model._default_manager.filter(pk__in=[h.pk for h in hours]).delete()[0]
    for model in Rollup.__subclasses__():
        if count := remove_rows(model._default_manager.filter(tenant=tenant)):
            return count
    return 0


def empty_write_ahead_log() -> None:
    """SQLite's holds old copies of deleted rows. Writers wait for this, so it soon gives up."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            [usual] = cursor.execute("PRAGMA busy_timeout").fetchone()
            for pragma in (
                "busy_timeout=1000",
                "wal_checkpoint(TRUNCATE)",
                f"busy_timeout={usual}",
            ):
                cursor.execute(f"PRAGMA {pragma}")
