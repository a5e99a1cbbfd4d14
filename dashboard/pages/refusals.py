"""What the levers refused, stopped or forced, for all tenants or for one."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from dashboard import charts
from dashboard.pages.ranges import chosen_axis, range_choices
from dashboard.pages.shell import page_of, render_page, tenant_or_404
from dashboard.wording import KINDS
from levers.core.refusals import CAUSES
from levers.models import Tenant
from telemetry.refusals import RefusalQuery
from telemetry.selections import SelectionQuery, SelectionTotals

ROWS_PER_PAGE = 25
MOST_PROCEDURES = 50
_COLOURS = (
    *(charts.ORANGE, charts.RED, charts.PINK, charts.BLUE, charts.GREEN),
    *(charts.YELLOW, charts.SLATE, charts.GREY, charts.SKY),
)


@require_safe
def refusals(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    tenant, axis = tenant_or_404(slug) if slug else None, chosen_axis(request)
    kind, cause = request.GET.get("kind", ""), request.GET.get("cause", "")
    query = RefusalQuery(
        tenant, axis.starts[0], axis.grain, kind * (kind in KINDS), cause * (cause in CAUSES)
    )
    counts, causes = query.by_start(), query.by_cause()
    series = {
        (label, colour): [counts.get((start, code), 0) for start in axis.starts]
        for (code, label), colour in zip(KINDS.items(), _COLOURS, strict=True)
    }
    return _render(
        request,
        "refusals",
        tenant,
        query=query,
        kinds=KINDS,
        all_causes={code: summary for code, (summary, _) in CAUSES.items()},
        causes=causes,
        page=page_of(request, query.rows(), sum(counts.values()), ROWS_PER_PAGE),
        charts={"refusals": axis.bars(series)},
    )


@require_safe
def selections(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    tenant, axis = tenant_or_404(slug) if slug else None, chosen_axis(request)
    query = SelectionQuery(tenant, axis.starts[0], axis.grain)
    by_start, procedures = query.by_start(), list(query.by_procedure().items())[:MOST_PROCEDURES]
    steps = [by_start.get(start, SelectionTotals()) for start in axis.starts]
    series = {
        ("Honoured", charts.GREEN): [step.honoured for step in steps],
        ("Ignored", charts.RED): [step.ignored for step in steps],
        ("No reply", charts.GREY): [step.unanswered for step in steps],
    }
    busiest = [(name, totals.selections) for (_, name), totals in procedures[:8]]
    return _render(
        request,
        "selections",
        tenant,
        procedures=procedures,
        page=page_of(request, query.rows(), sum(step.selections for step in steps), ROWS_PER_PAGE),
        charts={
            "selections": axis.bars(series),
            "procedures": charts.ranking(busiest, charts.BLUE),
        },
    )


def _render(request: HttpRequest, view: str, tenant: Tenant | None, **context: Any) -> HttpResponse:
    context |= {"tenant": tenant, "tab": "refusals", "view": view, "ranges": range_choices(request)}
    return render_page(request, view, tenant.name if tenant else "Refusals", **context)
