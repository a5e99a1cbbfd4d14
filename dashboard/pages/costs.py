"""What the calls cost, for all tenants or for one."""

from datetime import timedelta
from typing import TypeVar

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard import charts
from dashboard.pages.shell import render_page, tenant_or_404
from levers.models import Tenant
from telemetry.costs import UsageTotals, usage_by, usage_rollups
from telemetry.models import NANOS_PER_USD, Grain

RANGES = {
    "24h": ("24 hours", timedelta(hours=23), Grain.HOUR),
    "7d": ("7 days", timedelta(days=6), Grain.DAY),
    "30d": ("30 days", timedelta(days=29), Grain.DAY),
    "90d": ("90 days", timedelta(days=89), Grain.DAY),
}
KINDS = {
    "uncached": ("Uncached input", charts.BLUE),
    "cache_read": ("Cache read", charts.GREEN),
    "cache_write": ("Cache write", charts.ORANGE),
    "output": ("Output", charts.PINK),
}
MOST_ROWS = 25
Key = TypeVar("Key")


@require_safe
def costs(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    tenant = tenant_or_404(slug) if slug else None
    chosen = request.GET.get("range", "")
    chosen = chosen if chosen in RANGES else "30d"
    _, length, grain = RANGES[chosen]
    axis = charts.TimeAxis(timezone.now() - length, grain)
    rollups = usage_rollups(tenant, axis.starts[0], grain)
    by_start = usage_by(rollups, "start")
    steps = [by_start.get(start, UsageTotals()) for start in axis.starts]
    money = {
        style: [getattr(step, f"{kind}_cost") / NANOS_PER_USD for step in steps]
        for kind, style in (KINDS | {"fees": ("Search fees", charts.GREY)}).items()
    }
    tokens = {style: [getattr(step, kind) for step in steps] for kind, style in KINDS.items()}
    by_model = usage_by(rollups, "model")
    by_tenant = _dearest({} if tenant else usage_by(rollups, "tenant"))
    tenants = Tenant.objects.in_bulk([pk for pk, _ in by_tenant])
    return render_page(
        request,
        "costs",
        tenant.name if tenant else "Costs",
        tenant=tenant,
        tab="costs",
        ranges={key: label for key, (label, _, _) in RANGES.items()},
        chosen_range=chosen,
        totals=sum(steps, UsageTotals()),
        by_model=_dearest(by_model),
        unpriced_models=[model for model, totals in by_model.items() if totals.unpriced_calls],
        by_tenant=[(tenants[pk], totals) for pk, totals in by_tenant],
        has_simulated=rollups.filter(simulated=True).exists(),
        charts={"cost": axis.bars(money, money=True), "tokens": axis.bars(tokens)},
    )


def _dearest(groups: dict[Key, UsageTotals]) -> list[tuple[Key, UsageTotals]]:
    return sorted(groups.items(), key=lambda group: -(group[1].cost_usd or 0))[:MOST_ROWS]
