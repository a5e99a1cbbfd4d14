"""Brings a tenant's stored turns under its live rules, so that evidence follows each edit.

The turns themselves say what is left to do, so an interrupted replay simply carries on.
"""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import QuerySet, Sum

from levers.deciding import can_decide
from levers.models import Tenant
from levers.tenants import lock_tenants
from telemetry.bulk import save_all
from telemetry.judging import judge, load_toolsets
from telemetry.models import Grain, RoutingRollup, Turn
from telemetry.pacing import paced
from telemetry.rollups import GONE, routing_tally

BATCH = 1000


def _stale_rollups(tenant: Tenant) -> QuerySet[RoutingRollup]:
    of_stored_turns = RoutingRollup.objects.filter(tenant=tenant).exclude(rules__startswith=GONE)
    return of_stored_turns.exclude(rules=tenant.live.rules.digest)


def stale_turns(tenant: Tenant) -> int:
    return _stale_rollups(tenant).filter(grain=Grain.DAY).aggregate(n=Sum("turns"))["n"] or 0


def replay(tenant: Tenant) -> Iterator[int]:
    """Replay in batches, yielding the size of each."""
    if not can_decide(tenant.live.rules):  # Its turns stay stale until the model is there.
        return iter(())
    return paced(iter(lambda: _replay_batch(tenant.pk), 0))


@transaction.atomic
def _replay_batch(tenant_id: int) -> int:
    tenant = lock_tenants([tenant_id]).get(tenant_id)
    if tenant is None:
        return 0
    stale = _stale_rollups(tenant)
    digests = stale.filter(grain=Grain.DAY).values_list("rules", flat=True).distinct()
    size = BATCH // 10 if tenant.live.rules.is_semantic else BATCH  # The lock is held meanwhile.
    turns = list(Turn.objects.filter(tenant=tenant, judged_rules__in=list(digests))[:size])
    toolsets, tally = load_toolsets(turns), routing_tally()
    for turn in turns:
        tally.remove(turn)
        judge(turn, tenant.live.rules, toolsets.get(turn.toolset))
        tally.add(turn)
    save_all(Turn, turns)
    tally.save()
    if len(turns) < size:
        stale.filter(turns=0).delete()
    return len(turns)
