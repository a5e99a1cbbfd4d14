"""All tenants, with their switches."""

from datetime import timedelta

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard import charts
from dashboard.formats import dollars
from dashboard.pages.shell import render_page
from levers.models import Rollout, Tenant
from levers.tenants import with_live_versions
from telemetry.bounds import lower_bound
from telemetry.costs import UsageTotals, usage_by, usage_rollups
from telemetry.evidence import RoutingTotals, routing_totals
from telemetry.forecast.bills import Forecast
from telemetry.forecast.stored import stored_forecasts
from telemetry.models import Grain

TENANTS_PER_PAGE = 25
DAYS = 30


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    search = request.GET.get("q", "").replace("\0", "").strip()
    found = with_live_versions().filter(Q(name__icontains=search) | Q(slug__icontains=search))
    page = Paginator(found, TENANTS_PER_PAGE).get_page(request.GET.get("page"))
    tenants = list(page)
    axis = charts.TimeAxis(timezone.now() - timedelta(days=DAYS - 1), Grain.DAY)
    rollups = usage_rollups(since=axis.starts[0]).filter(tenant__in=tenants)
    usage, routing = usage_by(rollups, "tenant"), routing_totals(tenants)
    whole = usage_by(rollups.exclude(obstacle=""), "tenant")
    shares, forecasts = Rollout.shares(tenant__in=tenants), stored_forecasts(tenants)
    by_day = usage_by(rollups, "start")
    days = [by_day.get(start, UsageTotals()) for start in axis.starts]
    calls = {
        ("Narrowed", charts.GREEN): [day.narrowed_calls for day in days],
        ("Sent every tool", charts.BLUE): [day.calls - day.narrowed_calls for day in days],
    }
    spenders = [(t.name, usage[t.pk].cost_usd or 0) for t in tenants if t.pk in usage]
    spenders = sorted((row for row in spenders if row[1]), key=lambda row: -row[1])[:8]
    return render_page(
        request,
        "overview",
        "Tenants",
        search=search,
        page=page,
        rows=[
            _row(t, usage.get(t.pk, UsageTotals()), routing[t.pk], whole.get(t.pk))
            | {"share": shares.get(t.pk), "saving": _monthly_saving(t, forecasts.get(t.pk))}
            for t in tenants
        ],
        has_simulated=rollups.filter(simulated=True).exists(),
        charts={"calls": axis.bars(calls), "cost": charts.ranking(spenders, charts.BLUE, dollars)},
    )


def _monthly_saving(tenant: Tenant, forecast: Forecast | None) -> float | None:
    setting = tenant.live.composition.tool_delivery
    return forecast.monthly(forecast.net_saving(setting)) if forecast else None


def _row(
    tenant: Tenant, usage: UsageTotals, routing: RoutingTotals, sent_whole: UsageTotals | None
) -> dict[str, object]:
    recall, target, doubt = routing.recall, tenant.live.composition.recall_target, ""
    if recall is not None and recall < target:
        doubt = "under target"
    elif recall is not None and lower_bound(recall, routing.tool_turns) < target:
        # Counting conversations, as the tenant's own page does, would scan every tenant's turns.
        doubt = "too few turns to tell"
    whole_share = sent_whole.calls / usage.calls if sent_whole else None
    figures = {"usage": usage, "routing": routing, "doubt": doubt, "whole_share": whole_share}
    return {"tenant": tenant} | figures
