"""The log of turns, of one tenant or of all that a person may see."""

from typing import get_args

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from dashboard.access import READ_TEXT, actor_of
from dashboard.pages.costs import FILTERS, call_filters
from dashboard.pages.ranges import chosen_span, range_context
from dashboard.pages.shell import asked, render_page
from dashboard.wording import TURN_KINDS
from levers.core.classifier import Label
from levers.models import Tenant
from telemetry.models import Turn
from telemetry.turn_log import TurnQuery, entries_for

TURNS_PER_PAGE = 50


@require_safe
def turns(request: HttpRequest, tenant: Tenant | None = None) -> HttpResponse:
    actor, span, filters = actor_of(request), chosen_span(request, tenant), call_filters(request)
    query = TurnQuery(
        span,
        asked(request, "q"),
        actor.tenant_ids(READ_TEXT),
        asked(request, "kind", TURN_KINDS),
        asked(request, "label", get_args(Label)),
        asked(request, "tool"),
        filters,
    )
    if query.search and (named := span.own(Turn).filter(pk=query.search).first()):
        return redirect("turn", named.tenant.slug, named.pk)
    found = list(query.rows(asked(request, "before"))[: TURNS_PER_PAGE + 1])
    entries = entries_for(found[:TURNS_PER_PAGE])
    tenants = Tenant.objects.only("slug", "name").in_bulk({turn.tenant_id for turn in found})
    return render_page(
        request,
        "turns",
        tenant or "Turns",
        **range_context(request, span),
        query=query,
        kinds=TURN_KINDS,
        labels=get_args(Label),
        filters={name: value or FILTERS[name] for name, value in filters.items()},
        is_filtered=bool(query.search or query.kind or query.label or query.tool or filters),
        may_search_text=actor.may(READ_TEXT, tenant) if tenant else query.readable_tenants != [],
        rows=[
            (entry, own, actor.may(READ_TEXT, own))
            for entry in entries
            if (own := tenants.get(entry.turn.tenant_id))
        ],
        older=entries[-1].turn.pk if len(found) > TURNS_PER_PAGE else None,
        has_simulated=any(call.simulated for entry in entries for call in entry.calls),
    )
