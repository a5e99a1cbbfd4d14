"""What the live keyword map would break and save, from a tenant's own turns."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, F, Sum

from levers.models import Tenant
from telemetry.bounds import Sample
from telemetry.models import Grain, RoutingRollup
from telemetry.rollups import GONE, ROUTING_COUNTERS, gone
from telemetry.spans import Span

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
    prompted_turns: int = 0
    opening_turns: int = 0
    off_topic_turns: int = 0
    taught_scope_turns: int = 0
    right_refusals: int = 0
    wrong_refusals: int = 0
    copied_marks: int = 0
    presumed_wrong_refusals: int = 0
    schema_tokens: int = 0
    saved_tokens: int = 0
    stale_turns: int = 0  # Not yet replayed under the live rules, and in none of the above.
    gone_turns: int = 0  # Expired or erased. They are no evidence, and in none of the above either.

    @classmethod
    def of(cls, sums: Iterable[int]) -> "RoutingTotals":
        return cls(**dict(zip(ROUTING_COUNTERS, map(int, sums), strict=True)))

    @property
    def recall(self) -> float | None:
        return 1 - self.missed_turns / self.tool_turns if self.tool_turns else None

    @property
    def fair_recall(self) -> float | None:
        """Without the turns that the map was edited for."""
        counted = self.tool_turns - self.prompted_turns
        return 1 - self.missed_turns / counted if counted else None

    @property
    def saved_share(self) -> float | None:
        return self.saved_tokens / self.schema_tokens if self.schema_tokens else None


def routing_totals(tenants: Iterable[Tenant]) -> dict[int, RoutingTotals]:
    live = {tenant.pk: tenant.live.rules.digest for tenant in tenants}
    totals = {pk: RoutingTotals() for pk in live}
    stale, removed = Counter[int](), Counter[int]()
    days = RoutingRollup.objects.filter(tenant__in=list(live), grain=Grain.DAY)
    for pk, rules, *sums in days.values_list("tenant", "rules").annotate(*_SUMS):
        if rules == live[pk]:
            totals[pk] = RoutingTotals.of(sums)
        else:
            (removed if rules.startswith(GONE) else stale)[pk] += RoutingTotals.of(sums).turns
    for pk, own in totals.items():
        own.stale_turns, own.gone_turns = stale[pk], removed[pk]
    return totals


def first_judged(tenant: Tenant) -> datetime | None:
    hours = RoutingRollup.objects.filter(tenant=tenant, grain=Grain.HOUR)
    return hours.order_by("start").values_list("start", flat=True).first()


def routing_series(tenant: Tenant, span: Span) -> list[RoutingTotals]:
    """A turn that is gone is charted under the rules that last judged it, and under no others."""
    rollups, live = span.for_steps(RoutingRollup).filter(tenant=tenant), tenant.live.rules.digest
    judged = rollups.filter(rules__in=[live, gone(live)])
    steps = list(map(RoutingTotals.of, span.sums_by_step(judged, list(ROUTING_COUNTERS))))
    others = rollups.filter(rules__startswith=GONE).exclude(rules=gone(live))
    for step, [turns] in zip(steps, span.sums_by_step(others, ["turns"]), strict=True):
        step.turns += turns
        step.unreplayable_turns += turns
    return steps


def recall_sample(tenant: Tenant, totals: RoutingTotals) -> Sample:
    turns = tenant.turns.filter(counts_for_recall=True, fixed_by="")
    sizes = turns.values("conversation").annotate(n=Count("*"))
    sums = sizes.aggregate(count=Count("n"), turns=Sum("n"), squares=Sum(F("n") * F("n")))
    count, total, squares = (int(sums[name] or 0) for name in ("count", "turns", "squares"))
    fixed = tenant.turns.filter(fixed_by__gt="", counts_for_recall=True)
    fixes = fixed.values_list("fixed_by", "conversation") if totals.prompted_turns else ()
    return Sample.clustered(totals.fair_recall, count, total, squares, lone_fixes(fixes))


def lone_fixes(fixed_turns: Iterable[tuple[str, str]]) -> int:
    """Given each one's fix and conversation: how many have a fix that no other conversation has.

    Had that conversation been held out, nobody would have made the edit. A map that needs many
    such edits will go on needing them, so leaving these turns out would flatter it.
    """
    turns = Counter(fixed_turns)
    conversations = Counter(fix for fix, _ in turns)
    return sum(count for (fix, _), count in turns.items() if conversations[fix] == 1)
