"""What the calls cost, for all tenants or for one."""

from collections.abc import Sequence
from operator import sub
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard import charts
from dashboard.downloads import csv_download
from dashboard.pages.ranges import (
    axis_for,
    chosen_span,
    range_context,
    range_query,
    step_bounds,
    url_of,
)
from dashboard.pages.shell import asked, render_page
from levers.core.usage import TOKEN_KINDS
from levers.models import Tenant
from telemetry.costs import UsageQuery, UsageTotals, known_cost
from telemetry.models import NANOS_PER_USD, Grain

KINDS = {
    "uncached": ("Uncached input", charts.BLUE),
    "cache_read": ("Cache read", charts.GREEN),
    "cache_write": ("Cache write", charts.ORANGE),
    "output": ("Output", charts.PINK),
}
_PAID_KINDS = KINDS | {"fees": ("Search fees", charts.GREY)}
# What a call can be filtered by, and what to call one that has none of it.
FILTERS = {"model": "", "provider": "", "role": "Through the gateway", "procedure": "None forced"}
MOST_ROWS = 50


class Group(NamedTuple):
    label: str
    usage: UsageTotals
    key: Any
    tenant: Tenant | None
    query: dict[str, str]  # What narrows a page to it.

    @property
    def turns_url(self) -> str:
        return url_of("turns", self.tenant, **self.query)

    @property
    def costs_url(self) -> str:
        return url_of("costs", self.tenant, **self.query)


def call_filters(request: HttpRequest) -> dict[str, str]:
    """A dash stands for calls with no role or procedure, since an empty value is no filter."""
    given = {name: asked(request, name) for name in FILTERS}
    return {name: "" if value == "-" else value for name, value in given.items() if value}


def _as_query(filters: dict[str, str]) -> dict[str, str]:
    return {name: value or "-" for name, value in filters.items()}


@require_safe
def costs(request: HttpRequest, tenant: Tenant | None = None) -> HttpResponse:
    span, filters = chosen_span(request, tenant), call_filters(request)
    dimensions = ["kind", *([] if tenant else ["tenant"]), *FILTERS]
    query, by = UsageQuery(span, filters), asked(request, "by", dimensions) or "kind"
    grouped_by = by if by != "kind" else "model" if tenant else "tenant"
    if asked(request, "export") == "groups":
        return _export(grouped_by, _groups(request, tenant, query, grouped_by))
    steps, kept = query.by_step(), _as_query(filters)
    shape = "%Y-%m-%d" if span.grain == Grain.DAY else "%Y-%m-%d %H:%M %Z"
    periods = [
        Group(timezone.localtime(start).strftime(shape), usage, start, tenant, kept | bounds)
        for start, usage, bounds in zip(span.edges, steps, step_bounds(span), strict=False)
    ]
    if asked(request, "export") == "steps":
        return _export(span.grain, periods)
    totals = sum(steps, UsageTotals())
    if asked(request, "export") == "kinds":
        return csv_download("costs-by-kind", ["kind", "tokens", "cost_usd"], _by_kind(totals))
    groups, rollups = _groups(request, tenant, query, grouped_by), query.rollups()
    unpriced = rollups.filter(unpriced_calls__gt=0).values_list("model", flat=True).distinct()
    axis = axis_for(span, tenant, url_of("turns", tenant, **kept))
    figures = _charts(axis, steps)
    if by != "kind":
        urls = [group.turns_url for group in groups[: len(charts.PALETTE)]]
        split = _dearest_series(query, by, groups, steps)
        figures["cost"] = axis.bars(split, money=True, urls=urls)
    return render_page(
        request,
        "costs",
        tenant or "Costs",
        **range_context(request, span),
        by=by,
        grouped_by=grouped_by,
        dimensions=dimensions,
        filters={name: value or FILTERS[name] for name, value in filters.items()},
        totals=totals,
        kinds=_by_kind(totals),
        groups=groups[:MOST_ROWS],
        more_groups=len(groups[MOST_ROWS:]),
        periods=[period for period in reversed(periods) if period.usage != UsageTotals()],
        unpriced_models=list(unpriced[:10]) if totals.unpriced_calls else [],
        has_simulated=rollups.filter(simulated=True).exists(),
        charts=figures if totals.calls else None,
    )


def _by_kind(totals: UsageTotals) -> list[tuple[str, int | None, float | None]]:
    rows = []
    for kind, (label, _) in (_PAID_KINDS if totals.fees_cost else KINDS).items():
        cost = known_cost(getattr(totals, f"{kind}_cost"), totals.unpriced_calls)
        rows.append((label, getattr(totals, kind, None), cost))
    return rows


def _groups(
    request: HttpRequest, tenant: Tenant | None, query: UsageQuery, dimension: str
) -> list[Group]:
    """The dearest first."""
    found, kept = query.by(dimension), range_query(request) | _as_query(dict(query.filters))
    tenants = Tenant.objects.only("slug", "name").in_bulk(found) if dimension == "tenant" else {}
    groups = [
        Group(str(tenants[key]), usage, key, tenants[key], kept)
        if key in tenants
        else Group(
            key or FILTERS[dimension], usage, key, tenant, kept | _as_query({dimension: key})
        )
        for key, usage in found.items()
    ]
    return sorted(groups, key=lambda group: -group.usage.nanos)


def _charts(axis: charts.TimeAxis, steps: Sequence[UsageTotals]) -> dict[str, charts.Figure]:
    money = {
        style: [getattr(step, f"{kind}_cost") / NANOS_PER_USD for step in steps]
        for kind, style in _PAID_KINDS.items()
    }
    tokens = {style: [getattr(step, kind) for step in steps] for kind, style in KINDS.items()}
    paid = {("Paid", charts.BLUE): [step.cost_usd for step in steps]}
    unlevered = [step.levers_off_usd if step.calls or step.saved_cost else None for step in steps]
    return {
        "cost": axis.bars(money, money=True),
        "levers": axis.against(paid, "With the levers off", unlevered),
        "tokens": axis.bars(tokens),
        "cache": axis.shares("Read from the cache", [step.cache_hit_share for step in steps]),
    }


def _dearest_series(
    query: UsageQuery, by: str, groups: Sequence[Group], steps: Sequence[UsageTotals]
) -> charts.Series:
    series, rest = {}, [step.nanos for step in steps]
    for group, colour in zip(groups, charts.PALETTE, strict=False):
        series[group.label, colour] = own = query.narrowed(by, group.key).cost_by_step()
        rest = list(map(sub, rest, own))
    if others := len(groups) - len(series):
        series[f"{others:,} others", charts.GREY] = rest
    return {style: [n / NANOS_PER_USD for n in nanos] for style, nanos in series.items()}


def _export(dimension: str, groups: Sequence[Group]) -> HttpResponse:
    counts = ("calls", "failed_calls", "unpriced_calls", "estimated_calls", *TOKEN_KINDS)
    figures = ("cache_hit_share", "cost_usd", "levers_off_usd")

    def cells(usage: UsageTotals) -> list[Any]:
        values = (getattr(usage, name) for name in (*counts, *figures))
        return [round(value, 9) if isinstance(value, float) else value for value in values]

    rows = ([group.label, *cells(group.usage)] for group in groups)
    return csv_download(f"costs-by-{dimension}", [dimension, *counts, *figures], rows)
