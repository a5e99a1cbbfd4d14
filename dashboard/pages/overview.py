"""All tenants, with their switches, and those that need attention first."""

from collections.abc import Callable
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard import charts
from dashboard.access import EDIT, actor_of
from dashboard.formats import dollars
from dashboard.pages.ranges import step_links, url_of
from dashboard.pages.shell import asked, render_page
from dashboard.verdicts import ROUTING
from dashboard.wording import ATTENTION, LEVERS
from levers.core.fields import MODES
from levers.core.matching import normalize
from levers.models import Tenant
from levers.tenants import with_live_versions
from telemetry.costs import UsageQuery, known_cost, usage_by
from telemetry.evidence import routing_totals
from telemetry.models import UsageRollup
from telemetry.readiness import VERDICTS
from telemetry.spans import Span
from telemetry.standings import Attention, Line, is_current, lines_of
from telemetry.tasks import judge_soon

TENANTS_PER_PAGE = 25
DAYS = 30
# Each key puts first what an operator would look for. A leading dash in the URL reverses it.
_ORDERS: dict[str, Callable[[Line], Any]] = {
    "attention": lambda line: (line.attention, -line.nanos),
    "name": lambda line: normalize(line.name),
    "mode": lambda line: -MODES.index(line.routing_mode),
    "readiness": lambda line: (*VERDICTS, None).index(line.verdict),
    "calls": lambda line: -line.calls,
    "cost": lambda line: -line.nanos,
    "saving": lambda line: (line.monthly_saving is None, -(line.monthly_saving or 0)),
    "refusals": lambda line: -line.refusals,
}
_COLUMNS = {
    "name": "Tenant",
    "mode": "Tool routing",
    "readiness": "Readiness",
    "calls": "Calls",
    "cost": "Cost",
    "saving": "Saving a month",
    "refusals": "Refusals",
}
_SHOWN: dict[str, tuple[str, Callable[[Line], bool]]] = {
    "attention": ("Needing attention", lambda line: line.attention < Attention.NO_TRAFFIC),
    "ready": (
        "Ready to enforce",
        lambda line: line.verdict == "ready" and not line.withholds_tools,
    ),
    "enforce": ("On Enforce", lambda line: line.routing_mode == "enforce"),
    "observe": ("On Observe", lambda line: line.routing_mode == "observe"),
    "off": ("Off", lambda line: line.routing_mode == "off"),
}


def _last_days(tenant_ids: list[int] | None) -> Span:
    return Span.last_days(DAYS, tenant_ids, timezone.get_current_timezone())


def all_lines(request: HttpRequest) -> list[Line]:
    actor = actor_of(request)
    return lines_of(actor.tenants(), _last_days(actor.tenant_ids()))


def matching(request: HttpRequest, lines: list[Line]) -> list[Line]:
    search, shown = normalize(asked(request, "q")), asked(request, "show", _SHOWN)
    found = [line for line in lines if search in normalize(line.name) or search in line.slug]
    return list(filter(_SHOWN[shown][1], found)) if shown else found


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    lines, sort = all_lines(request), asked(request, "sort")
    if not lines:
        return render_page(request, "no_tenants", "Tenants")
    column = sort.lstrip("-") if sort.lstrip("-") in _ORDERS else "attention"
    found = sorted(matching(request, lines), key=_ORDERS[column], reverse=sort.startswith("-"))
    page = Paginator(found, TENANTS_PER_PAGE).get_page(request.GET.get("page"))
    query, rows = UsageQuery(_last_days(actor_of(request).tenant_ids())), _rows(request, list(page))
    return render_page(
        request,
        "overview",
        "Tenants",
        search=asked(request, "q"),
        views={key: label for key, (label, _) in _SHOWN.items()},
        columns=[
            (key, label, f"-{key}" if sort == key else key) for key, label in _COLUMNS.items()
        ],
        sorted_by=column,
        page=page,
        rows=rows,
        may_switch=any(row["may"]["edit"] for row in rows),
        is_updating=any(row["is_outdated"] for row in rows),
        levers=LEVERS,
        sums=_sums(lines),
        has_simulated=query.rollups().filter(simulated=True).exists(),
        charts=_charts(found, query),
    )


def _sums(lines: list[Line]) -> dict[str, Any]:
    counted = ("calls", "unpriced_calls", "estimated_calls", "nanos", "refusals")
    sums: dict[str, Any] = {name: sum(getattr(line, name) for line in lines) for name in counted}
    ready = list(filter(_SHOWN["ready"][1], lines))
    return sums | {
        "tenants": len(lines),
        "cost_usd": known_cost(sums["nanos"], sums["unpriced_calls"]),
        "attention": sum(map(_SHOWN["attention"][1], lines)),
        "ready": len(ready),
        "ready_saving": sum(line.monthly_saving or 0 for line in ready),
    }


def _rows(request: HttpRequest, lines: list[Line]) -> list[dict[str, Any]]:
    ids = [line.id for line in lines]
    tenants = with_live_versions().select_related("standing").order_by().in_bulk(ids)
    routing = routing_totals(tenants.values())
    whole = usage_by(_last_days(ids).by_tenant(UsageRollup).exclude(obstacle=""), "tenant")
    # The worker may have made a first verdict since the lines were read.
    unjudged = {line.id for line in lines if line.verdict is None}
    outdated = [pk for pk, t in tenants.items() if pk in unjudged or not is_current(t, routing[pk])]
    judge_soon(outdated)
    return [
        {
            "line": line,
            "tenant": tenant,
            "may": {"edit": actor_of(request).may(EDIT, tenant)},
            "attention": ATTENTION.get(line.attention),
            "others": _other_levers(tenant),
            "routing": routing[line.id],
            "is_outdated": line.id in outdated,
            "whole_share": whole[line.id].calls / line.calls if line.id in whole else None,
        }
        for line in lines
        if (tenant := tenants.get(line.id))
    ]


def _other_levers(tenant: Tenant) -> list[tuple[str, str]]:
    modes = ((name, tenant.live.document[name]) for name in LEVERS if name != ROUTING)
    return [(LEVERS[name].label.split()[0], mode) for name, mode in modes if mode != "off"]


def _charts(lines: list[Line], query: UsageQuery) -> dict[str, charts.Figure]:
    days = query.by_step()
    calls = {
        ("Narrowed", charts.GREEN): [day.narrowed_calls for day in days],
        ("Sent every tool", charts.BLUE): [day.calls - day.narrowed_calls for day in days],
    }
    spenders = sorted((line for line in lines if line.nanos), key=lambda line: -line.nanos)[:8]
    bars = [(line.name, line.cost_usd or 0) for line in spenders]
    axis = charts.TimeAxis(query.span, step_links(query.span, url_of("turns", None)))
    return {"calls": axis.bars(calls), "cost": charts.ranking(bars, charts.BLUE, dollars)}
