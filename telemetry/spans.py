"""A stretch of time for some tenants, cut into hours or into the days of a time zone."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from operator import add
from typing import Any, TypeVar

from django.db.models import Model, Q, QuerySet, Sum

from levers.core.events import id_prefix
from telemetry.models import TOTALS, Grain, Rollup
from telemetry.rollups import start_of

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
Bucket = TypeVar("Bucket", bound=Rollup)
Row = TypeVar("Row", bound=Model)


def _next_whole(moment: datetime, grain: str) -> datetime:
    start = start_of(moment, grain)
    return start if start == moment else start + (HOUR if grain == Grain.HOUR else DAY)


def start_of_day(day: date, zone: tzinfo) -> datetime:
    """Rollups are of whole UTC hours, so in a zone such as India's a day starts at 00:30."""
    return _next_whole(datetime.combine(day, time(), zone).astimezone(UTC), Grain.HOUR)


@dataclass(frozen=True)
class Span:
    edges: tuple[datetime, ...]  # Each step's start, and the end of the last.
    grain: str
    tenant_ids: Collection[int] | None = None  # None is all of them.

    @classmethod
    def of_days(
        cls, first: date, last: date, zone: tzinfo, tenant_ids: Collection[int] | None = None
    ) -> "Span":
        days = (first + DAY * n for n in range((last - first).days + 2))
        return cls(tuple(start_of_day(day, zone) for day in days), Grain.DAY, tenant_ids)

    @classmethod
    def of_hours(
        cls, since: datetime, until: datetime, tenant_ids: Collection[int] | None = None
    ) -> "Span":
        first = start_of(since, Grain.HOUR)
        count = (_next_whole(until, Grain.HOUR) - first) // HOUR
        return cls(tuple(first + HOUR * n for n in range(count + 1)), Grain.HOUR, tenant_ids)

    @classmethod
    def last_days(
        cls, count: int, tenant_ids: Collection[int] | None = None, zone: tzinfo = UTC
    ) -> "Span":
        """Today is one of them."""
        today = start_of(datetime.now(UTC), Grain.HOUR).astimezone(zone).date()
        return cls.of_days(today - DAY * (count - 1), today, zone, tenant_ids)

    @property
    def since(self) -> datetime:
        return self.edges[0]

    @property
    def until(self) -> datetime:
        return self.edges[-1]

    @property
    def steps(self) -> range:
        return range(len(self.edges) - 1)

    def step_of(self, moment: datetime) -> int:
        return bisect_right(self.edges, moment) - 1

    def by_tenant(self, model: type[Bucket]) -> QuerySet[Bucket]:
        """The fewest rollups that cover it: UTC days, and hours at either end."""
        first, end = _next_whole(self.since, Grain.DAY), start_of(self.until, Grain.DAY)
        if first >= end:
            return self.own(model).filter(_within(Grain.HOUR, self.since, self.until))
        return self.own(model).filter(
            _within(Grain.HOUR, self.since, first)
            | _within(Grain.DAY, first, end)
            | _within(Grain.HOUR, end, self.until)
        )

    def for_totals(self, model: type[Rollup]) -> QuerySet[Any]:
        """Sums that cover it, which may not tell one tenant from another."""
        return self.for_steps(model) if self._has_totals(model) else self.by_tenant(model)

    def for_steps(self, model: type[Rollup]) -> QuerySet[Any]:
        """Sums that each lie within one step."""
        if self._has_totals(model):
            return self.own(TOTALS[model]).filter(start__gte=self.since, start__lt=self.until)
        grain = Grain.HOUR if any(edge.hour for edge in self.edges) else self.grain
        return self.own(model).filter(_within(grain, self.since, self.until))

    def _has_totals(self, model: type[Rollup]) -> bool:
        return self.tenant_ids is None and model in TOTALS

    def sums_by_step(self, rollups: QuerySet[Any], columns: Sequence[str]) -> list[list[int]]:
        steps = [[0] * len(columns) for _ in self.steps]
        for start, *sums in rollups.values_list("start").annotate(*(Sum(c) for c in columns)):
            step = steps[self.step_of(start)]
            step[:] = map(add, step, map(int, sums))
        return steps

    def records(self, model: type[Row]) -> QuerySet[Row]:
        """Of a model whose ids are in order of time, newest first."""
        first, end = (id_prefix(edge.timestamp()) for edge in (self.since, self.until))
        return self.own(model).filter(pk__gte=first, pk__lt=end).order_by("-pk")

    def own(self, model: type[Row]) -> QuerySet[Row]:
        rows = model._default_manager.all()
        return rows if self.tenant_ids is None else rows.filter(tenant__in=self.tenant_ids)


def _within(grain: str, since: datetime, until: datetime) -> Q:
    return Q(grain=grain, start__gte=since, start__lt=until)
