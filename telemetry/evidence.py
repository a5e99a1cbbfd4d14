"""What the live keyword map would break and save, from a tenant's own turns."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from statistics import NormalDist

from django.db.models import Count, F, Sum

from levers.models import Tenant
from telemetry.models import Grain, RoutingRollup
from telemetry.rollups import ROUTING_COUNTERS

_Z_95_ONE_SIDED = NormalDist().inv_cdf(0.95)
_SUMS = [Sum(name) for name in ROUTING_COUNTERS]


@dataclass
class RoutingTotals:
    turns: int = 0
    action_turns: int = 0
    knowledge_turns: int = 0
    ambiguous_turns: int = 0
    unreplayable_turns: int = 0
    enforced_turns: int = 0
    tool_turns: int = 0
    missed_turns: int = 0
    schema_tokens: int = 0
    saved_tokens: int = 0
    stale_turns: int = 0  # Not yet replayed under the live rules, and in none of the above.

    @classmethod
    def of(cls, sums: Iterable[int]) -> "RoutingTotals":
        return cls(**dict(zip(ROUTING_COUNTERS, map(int, sums), strict=True)))

    @property
    def recall(self) -> float | None:
        return 1 - self.missed_turns / self.tool_turns if self.tool_turns else None

    @property
    def saved_share(self) -> float | None:
        return self.saved_tokens / self.schema_tokens if self.schema_tokens else None


def routing_totals(tenants: Iterable[Tenant]) -> dict[int, RoutingTotals]:
    live = {tenant.pk: tenant.live.rules.digest for tenant in tenants}
    totals = {pk: RoutingTotals() for pk in live}
    stale: Counter[int] = Counter()
    days = RoutingRollup.objects.filter(tenant__in=list(live), grain=Grain.DAY)
    for pk, rules, *sums in days.values_list("tenant", "rules").annotate(*_SUMS):
        if rules == live[pk]:
            totals[pk] = RoutingTotals.of(sums)
        else:
            stale[pk] += RoutingTotals.of(sums).turns
    for pk, count in stale.items():
        totals[pk].stale_turns = count
    return totals


def routing_series(tenant: Tenant, grain: str) -> dict[datetime, RoutingTotals]:
    rows = RoutingRollup.objects.filter(tenant=tenant, grain=grain, rules=tenant.live.rules.digest)
    values = rows.order_by("start").values_list("start", *ROUTING_COUNTERS)
    return {start: RoutingTotals.of(sums) for start, *sums in values}


@dataclass(frozen=True)
class RecallBound:
    lower: float | None
    conversations: int


def recall_bound(tenant: Tenant, totals: RoutingTotals) -> RecallBound:
    """The one-sided 95% lower bound on recall, with conversations as the sample.

    Misses cluster, so the turns of one conversation are taken to be fully correlated. Kish's
    formula then gives the effective sample size, which a few long conversations cannot inflate.
    """
    sizes = (
        tenant.turns.filter(counts_for_recall=True).values("conversation").annotate(n=Count("*"))
    )
    sums = sizes.aggregate(count=Count("n"), turns=Sum("n"), squares=Sum(F("n") * F("n")))
    if totals.recall is None or not sums["count"]:
        return RecallBound(None, 0)
    effective_size = int(sums["turns"]) ** 2 / int(sums["squares"])
    return RecallBound(wilson_lower(totals.recall, effective_size), sums["count"])


def wilson_lower(share: float, size: float) -> float:
    z = _Z_95_ONE_SIDED
    centre = share + z * z / (2 * size)
    spread = z * math.sqrt(share * (1 - share) / size + z * z / (4 * size * size))
    return max(0.0, (centre - spread) / (1 + z * z / size))
