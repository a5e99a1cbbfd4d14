"""What the calls cost, for all tenants or for one."""

from typing import TypeVar

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from dashboard import charts
from dashboard.pages.ranges import chosen_axis, range_choices
from dashboard.pages.shell import render_page, tenant_or_404
from levers.models import Tenant
from telemetry.costs import UsageTotals, usage_by, usage_rollups
from telemetry.models import NANOS_PER_USD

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
    axis = chosen_axis(request)
    rollups = usage_rollups(tenant, axis.starts[0], axis.grain)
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
        ranges=range_choices(request),
        totals=sum(steps, UsageTotals()),
        by_model=_dearest(by_model),
        unpriced_models=[model for model, totals in by_model.items() if totals.unpriced_calls],
        by_tenant=[(tenants[pk], totals) for pk, totals in by_tenant],
        has_simulated=rollups.filter(simulated=True).exists(),
        charts={"cost": axis.bars(money, money=True), "tokens": axis.bars(tokens)},
    )


def _dearest(groups: dict[Key, UsageTotals]) -> list[tuple[Key, UsageTotals]]:
    return sorted(groups.items(), key=lambda group: -(group[1].cost_usd or 0))[:MOST_ROWS]
