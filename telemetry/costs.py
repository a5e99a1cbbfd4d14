"""Reads calls, tokens and money from the rollups."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import reduce
from operator import add
from typing import Any

from django.db.models import F, QuerySet, Sum

from levers.core.refusals import Kind
from levers.models import Tenant
from telemetry.models import COST_FIELDS, NANOS_PER_USD, Grain, RefusalRollup, UsageRollup
from telemetry.rollups import USAGE_COUNTERS, buckets
from telemetry.spans import Span

COST: Any = reduce(add, map(F, COST_FIELDS))


def known_cost(nanos: int, unpriced_calls: int) -> float | None:
    """The cost of the priced calls, or None where that would show an unknown cost as zero."""
    return None if unpriced_calls and not nanos else nanos / NANOS_PER_USD


@dataclass
class UsageTotals:
    calls: int = 0
    failed_calls: int = 0
    estimated_calls: int = 0
    unpriced_calls: int = 0
    narrowed_calls: int = 0
    uncached: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    withheld_tokens: int = 0
    uncached_cost: int = 0
    cache_read_cost: int = 0
    cache_write_cost: int = 0
    output_cost: int = 0
    fees_cost: int = 0
    saved_cost: int = 0

    @classmethod
    def of(cls, sums: dict[str, Any]) -> "UsageTotals":
        return cls(**{name: int(sums[f"{name}__sum"] or 0) for name in USAGE_COUNTERS})

    def __add__(self, other: "UsageTotals") -> "UsageTotals":
        return UsageTotals(
            **{name: value + vars(other)[name] for name, value in vars(self).items()}
        )

    @property
    def nanos(self) -> int:
        return sum(getattr(self, name) for name in COST_FIELDS)

    @property
    def cost_usd(self) -> float | None:
        return known_cost(self.nanos, self.unpriced_calls)

    @property
    def saved_usd(self) -> float:
        """What the levers saved, as estimated. It is negative where they cost more."""
        return self.saved_cost / NANOS_PER_USD

    @property
    def levers_off_usd(self) -> float | None:
        return None if self.cost_usd is None else self.cost_usd + self.saved_usd

    @property
    def prompt(self) -> int:
        return self.uncached + self.cache_read + self.cache_write

    @property
    def cache_hit_share(self) -> float | None:
        return self.cache_read / self.prompt if self.prompt else None


_SUMS = [Sum(name) for name in USAGE_COUNTERS]


def usage_rollups(
    tenant: Tenant | None = None, since: datetime | None = None, grain: str = Grain.DAY
) -> QuerySet[UsageRollup]:
    return buckets(UsageRollup, tenant, since, grain)


def usage_totals(rows: QuerySet[UsageRollup]) -> UsageTotals:
    return UsageTotals.of(rows.aggregate(*_SUMS))


def usage_by(rows: QuerySet[UsageRollup], dimension: str) -> dict[Any, UsageTotals]:
    groups = rows.values(dimension).annotate(*_SUMS).order_by(dimension)
    return {group[dimension]: UsageTotals.of(group) for group in groups}


@dataclass(frozen=True)
class UsageQuery:
    span: Span
    filters: Mapping[str, str] = field(default_factory=dict)  # On the rollups' own dimensions.

    def rollups(self) -> QuerySet[UsageRollup]:
        return self.span.for_totals(UsageRollup).filter(**self.filters)

    def by(self, dimension: str) -> dict[Any, UsageTotals]:
        if not dimension.startswith("tenant"):
            return usage_by(self.rollups(), dimension)
        groups = usage_by(self.span.by_tenant(UsageRollup).filter(**self.filters), dimension)
        for key, saved in self._refused(self.span.by_tenant(RefusalRollup), dimension):
            groups.setdefault(key, UsageTotals()).saved_cost += saved
        return groups

    def by_step(self) -> list[UsageTotals]:
        rollups = self.span.for_steps(UsageRollup).filter(**self.filters)
        sums = self.span.sums_by_step(rollups, list(USAGE_COUNTERS))
        steps = [UsageTotals(**dict(zip(USAGE_COUNTERS, step, strict=True))) for step in sums]
        for start, saved in self._refused(self.span.for_steps(RefusalRollup), "start"):
            steps[self.span.step_of(start)].saved_cost += saved
        return steps

    def narrowed(self, dimension: str, value: Any) -> "UsageQuery":
        if dimension == "tenant":
            return UsageQuery(replace(self.span, tenant_ids=[value]), self.filters)
        return UsageQuery(self.span, {**self.filters, dimension: value})

    def cost_by_step(self) -> list[int]:
        """In billionths of a dollar."""
        rollups = self.span.for_steps(UsageRollup).filter(**self.filters).annotate(cost=COST)
        return [cost for [cost] in self.span.sums_by_step(rollups, ["cost"])]

    def _refused(self, rollups: QuerySet[Any], dimension: str) -> list[tuple[Any, int]]:
        """What the scope filter saved. A refused turn has no model, role or procedure."""
        refusals = rollups.none() if self.filters else rollups.filter(kind=Kind.SCOPE_REFUSAL)
        sums = refusals.values_list(dimension).annotate(Sum("saved_cost"))
        return [(key, int(saved)) for key, saved in sums]
