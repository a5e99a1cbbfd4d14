"""Reads calls, tokens and money from the rollups."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet, Sum

from levers.models import Tenant
from telemetry.models import COST_FIELDS, NANOS_PER_USD, Grain, UsageRollup
from telemetry.rollups import USAGE_COUNTERS, buckets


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

    @classmethod
    def of(cls, sums: dict[str, Any]) -> "UsageTotals":
        return cls(**{name: int(sums[f"{name}__sum"] or 0) for name in USAGE_COUNTERS})

    def __add__(self, other: "UsageTotals") -> "UsageTotals":
        return UsageTotals(
            **{name: value + vars(other)[name] for name, value in vars(self).items()}
        )

    @property
    def cost_usd(self) -> float | None:
        """The cost of the priced calls, or None where that would show an unknown cost as zero."""
        nanos: int = sum(getattr(self, name) for name in COST_FIELDS)
        return None if self.unpriced_calls and not nanos else nanos / NANOS_PER_USD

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
