"""What L3's two switches would take away: turns to mark, and memories to read."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from dashboard.pages.shell import page_of, render_page
from dashboard.verdicts import say
from levers.models import Tenant
from telemetry.evidence import routing_totals
from telemetry.marking import mark_refusal, off_topic_turns
from telemetry.models import Turn
from telemetry.readiness import memory_readiness, scope_readiness
from telemetry.tasks import forecast_now_or_soon, refresh_evidence

TURNS_PER_PAGE = 25


@require_safe
def filters(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    refresh_evidence(tenant)
    totals, forecast = routing_totals([tenant])[tenant.pk], forecast_now_or_soon(tenant)
    skippable = forecast.skippable_memories if forecast else {}
    memories = tenant.memories.in_bulk(skippable)
    return render_page(
        request,
        "filters",
        tenant,
        scope=say("scope_filter_mode", scope_readiness(tenant.live.composition, totals, forecast)),
        memory=say("intent_filter_mode", memory_readiness(forecast)),
        page=page_of(request, off_topic_turns(tenant), totals.off_topic_turns, TURNS_PER_PAGE),
        memories=[(memories[pk], turns) for pk, turns in skippable.items() if pk in memories],
    )


@require_POST
def mark(request: HttpRequest, tenant: Tenant, turn_id: str) -> HttpResponse:
    is_right = {"right": True, "wrong": False}.get(request.POST.get("mark", ""))
    try:
        mark_refusal(tenant, turn_id, is_right)
    except Turn.DoesNotExist:
        raise Http404 from None
    return redirect("filters", tenant.slug)
