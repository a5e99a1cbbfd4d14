"""One tenant's routing: what the live map would save, and the turns that it would break."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from dashboard import charts
from dashboard.pages.ranges import axis_for, url_of
from dashboard.pages.shell import page_of, render_page
from dashboard.verdicts import ROUTING, say
from dashboard.wording import LEVERS, OBSTACLES
from levers.models import Tenant
from telemetry import rollouts
from telemetry.evidence import first_judged, routing_series
from telemetry.learning import runs
from telemetry.misses import explain, missed_turns, misses_by_tool
from telemetry.readiness import readiness_by_lever
from telemetry.report import build_report
from telemetry.spans import Span
from telemetry.standings import NEWS_FOR
from telemetry.tasks import forecast_now_or_soon, refresh_evidence

MISSES_PER_PAGE = 20
CHARTED_DAYS = 90
_OTHER_LEVERS = {
    "procedural_force_tool_choice": "tenant-refusals",
    "scope_filter_mode": "filters",
    "intent_filter_mode": "filters",
}


@require_safe
def routing(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    refresh_evidence(tenant)
    forecast = forecast_now_or_soon(tenant)
    readiness = readiness_by_lever(tenant, forecast)
    report = build_report(tenant, forecast, readiness[ROUTING])
    context: dict[str, Any] = {
        "report": report,
        "mode_effect": LEVERS[ROUTING].effects[report.tool_routing_mode],
        **_rollout(tenant),
        "has_simulated": report.simulated_calls > 0,
    }
    if report.turns_awaiting_replay or not report.turns:
        done = report.turns - report.turns_awaiting_replay
        return render_page(request, "routing_pending", tenant, replayed=done, **context)
    missed_tools = misses_by_tool(tenant).most_common(8)
    page = page_of(request, missed_turns(tenant), report.missed_turns, MISSES_PER_PAGE)
    return render_page(
        request,
        "routing",
        tenant,
        page=page,
        misses=explain(tenant, list(page)),
        sent_whole=[(OBSTACLES[code], calls) for code, calls in report.calls_sent_whole.items()],
        whole_share=sum(report.calls_sent_whole.values()) / max(report.calls, 1),
        charts=_charts(tenant) | {"missed": charts.ranking(missed_tools, charts.RED)},
        missed_tools=missed_tools[:3],
        forecast=forecast,
        has_proposal=runs.has_proposal(tenant),
        said=say(ROUTING, readiness[ROUTING]),
        others=[
            (LEVERS[name].label, getattr(tenant.live.composition, name), one, say(name, one), link)
            for name, link in _OTHER_LEVERS.items()
            for one in [readiness[name]]
        ],
        **context,
    )


def _rollout(tenant: Tenant) -> dict[str, Any]:
    rollout = tenant.rollouts.order_by("pk").last()
    if rollout is None or rollout.ended_at:
        is_news = rollout and rollout.ended_at and timezone.now() - rollout.ended_at < NEWS_FOR
        return {"last_rollout": rollout if is_news else None}
    health = rollouts.last_look(rollout)
    arms = {"Enforced": health.enforced, "Holdout": health.holdout}
    return {"rollout": rollout, "health": health, "arms": arms}


def _charts(tenant: Tenant) -> dict[str, charts.Figure]:
    now = timezone.now()
    since = first_judged(tenant) or now
    if (days := (now - since).days) < 2:
        span = Span.of_hours(since, now, [tenant.pk])
    else:
        zone = timezone.get_current_timezone()
        span = Span.last_days(min(CHARTED_DAYS, days + 2), [tenant.pk], zone)
    steps, axis = routing_series(tenant, span), axis_for(span, tenant, url_of("turns", tenant))
    verdicts = {
        ("Action", charts.BLUE): [step.action_turns for step in steps],
        ("Knowledge", charts.GREEN): [step.knowledge_turns for step in steps],
        ("Ambiguous", charts.ORANGE): [step.ambiguous_turns for step in steps],
        ("Not replayable", charts.GREY): [step.unreplayable_turns for step in steps],
    }
    tokens = {
        ("Kept", charts.BLUE): [step.schema_tokens - step.saved_tokens for step in steps],
        ("Saved", charts.GREEN): [step.saved_tokens for step in steps],
    }
    target = tenant.live.composition.recall_target
    return {
        "verdicts": axis.bars(verdicts),
        "tokens": axis.bars(tokens),
        "recall": axis.shares("Recall", [step.recall for step in steps], target),
    }
