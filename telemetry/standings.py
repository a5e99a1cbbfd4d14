"""Every tenant in a line, and which of them need attention."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum

from django.db.models import Q, QuerySet, Sum
from django.utils import timezone

from levers.core.refusals import Kind
from levers.models import Rollout, Tenant
from telemetry.costs import COST, known_cost
from telemetry.evidence import RoutingTotals, routing_totals
from telemetry.forecast.bills import Forecast
from telemetry.models import Grain, RefusalRollup, Standing, UsageRollup
from telemetry.previews import replay_key
from telemetry.readiness import routing_readiness
from telemetry.spans import Span

NEWS_FOR = timedelta(days=7)
_LATELY = timedelta(hours=24)
_FAILING_SHARE, _FAILING_CALLS = 0.1, 5
_STOPS = (Kind.HARD_STOP, Kind.LEVER_FAULT)


class Attention(IntEnum):
    """The most pressing first."""

    ENFORCED_UNSAFE = 1
    ROLLED_BACK = 2
    FAILING = 3
    STOPPED = 4
    AWAITS_APPROVAL = 5
    ENFORCED_DEARER = 6
    UNSAFE = 7
    READY = 8
    UNPRICED = 9
    NO_TRAFFIC = 10
    NONE = 11


@dataclass(slots=True)
class Line:
    id: int
    slug: str
    name: str
    routing_mode: str
    withholds_tools: bool
    verdict: str | None
    monthly_saving: float | None
    judged_turns: int | None
    calls: int = 0
    unpriced_calls: int = 0
    estimated_calls: int = 0
    nanos: int = 0
    refusals: int = 0
    rollout: Rollout | None = None  # One that is running, or was lately rolled back.
    is_failing: bool = False
    was_stopped: bool = False

    @property
    def cost_usd(self) -> float | None:
        return known_cost(self.nanos, self.unpriced_calls)

    @property
    def attention(self) -> Attention:
        verdict, rollout, is_enforced = self.verdict, self.rollout, self.withholds_tools
        found = {
            Attention.ENFORCED_UNSAFE: is_enforced and verdict == "unsafe",
            Attention.ROLLED_BACK: rollout and rollout.ended_at,
            Attention.FAILING: self.is_failing,
            Attention.STOPPED: self.was_stopped,
            Attention.AWAITS_APPROVAL: rollout and rollout.awaits_approval,
            Attention.ENFORCED_DEARER: is_enforced and verdict == "costs_more",
            Attention.UNSAFE: verdict == "unsafe",
            Attention.READY: verdict == "ready" and not is_enforced,
            Attention.UNPRICED: self.unpriced_calls,
            Attention.NO_TRAFFIC: not (self.calls or self.judged_turns),
        }
        return next((attention for attention, holds in found.items() if holds), Attention.NONE)


def lines_of(tenants: QuerySet[Tenant], span: Span) -> list[Line]:
    """In a fixed number of queries, and without reading any composition."""
    standing = ("standing__verdict", "standing__monthly_saving", "standing__turns")
    rows = tenants.values_list("pk", "slug", "name", "routing_mode", "withholds_tools", *standing)
    lines = {row[0]: Line(*row) for row in rows}
    counted = Sum("calls"), Sum("unpriced_calls"), Sum("estimated_calls")
    usage = span.by_tenant(UsageRollup).values_list("tenant").annotate(*counted, cost=Sum(COST))
    for line, sums in _matched(lines, usage):
        line.calls, line.unpriced_calls, line.estimated_calls, line.nanos = sums
    refusals = span.by_tenant(RefusalRollup).values_list("tenant").annotate(Sum("refusals"))
    for line, (count,) in _matched(lines, refusals):
        line.refusals = count
    _add_troubles(lines, span, timezone.now())
    return list(lines.values())


def _add_troubles(lines: dict[int, Line], span: Span, now: datetime) -> None:
    lately = {"grain": Grain.HOUR, "start__gte": now - _LATELY}
    calls = span.own(UsageRollup).filter(**lately).values_list("tenant")
    for line, (made, failed) in _matched(lines, calls.annotate(Sum("calls"), Sum("failed_calls"))):
        line.is_failing = failed >= max(_FAILING_CALLS, _FAILING_SHARE * made)
    stops = span.own(RefusalRollup).filter(kind__in=_STOPS, **lately).values_list("tenant")
    for line, _ in _matched(lines, stops.distinct()):
        line.was_stopped = True
    is_news = Q(ended_at=None) | Q(rollback_stands=True, ended_at__gt=now - NEWS_FOR)
    for rollout in span.own(Rollout).filter(is_news).defer("last_look").order_by("pk"):
        if rollout.tenant_id in lines:
            lines[rollout.tenant_id].rollout = rollout


def _matched(
    lines: dict[int, Line], sums: Iterable[tuple[int, ...]]
) -> list[tuple[Line, list[int]]]:
    return [(lines[pk], [int(value) for value in values]) for pk, *values in sums if pk in lines]


def is_current(tenant: Tenant, totals: RoutingTotals) -> bool:
    """Whether its standing can be shown. The worker follows the last few turns in its own time."""
    standing = getattr(tenant, "standing", None)
    if standing is None or totals.stale_turns:
        return False
    is_for_live: bool = standing.settings == replay_key(tenant.live.composition)
    return is_for_live and totals.turns <= 1.25 * standing.turns


def note_standing(tenant: Tenant, forecast: Forecast | None) -> None:
    """The verdict is worked out only if what it rests on has changed."""
    totals, composition = routing_totals([tenant])[tenant.pk], tenant.live.composition
    if forecast is None or totals.stale_turns:
        return
    saving, now = forecast.monthly(forecast.net_saving(composition.tool_delivery)), timezone.now()
    grounds = {"settings": replay_key(composition), "turns": totals.turns, "monthly_saving": saving}
    if not Standing.objects.filter(pk=tenant.pk, **grounds).update(checked_at=now):
        verdict = routing_readiness(tenant, forecast).verdict
        values = grounds | {"verdict": verdict, "checked_at": now}
        Standing.objects.update_or_create(values, tenant=tenant)
