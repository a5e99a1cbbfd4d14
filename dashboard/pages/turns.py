"""A tenant's latest turns, and all that is known of one."""

from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from dashboard.access import READ_TEXT
from dashboard.pages.shell import page_of, render_page, tenant_or_404
from dashboard.wording import OBSTACLES
from levers.core.decision import decide
from levers.core.explanation import explain_levers, explain_tools
from levers.core.refusals import CAUSES
from telemetry.evidence import routing_totals
from telemetry.judging import load_toolsets, situation_of
from telemetry.models import Call, Selection, Turn

TURNS_PER_PAGE = 25


@require_safe
def turns(request: HttpRequest, slug: str) -> HttpResponse:
    tenant = tenant_or_404(slug)
    totals = routing_totals([tenant])[tenant.pk]
    page = page_of(
        request, tenant.turns.order_by("-at"), totals.turns + totals.stale_turns, TURNS_PER_PAGE
    )
    toolsets = load_toolsets(page)
    rows = [
        (row, toolset, toolset.tokens_outside(row.kept) if toolset and row.kept is not None else 0)
        for row in page
        for toolset in [toolsets.get(row.toolset)]
    ]
    return render_page(
        request, "turns", tenant.name, tenant=tenant, tab="turns", page=page, rows=rows
    )


@require_safe
def turn(request: HttpRequest, slug: str, turn_id: str) -> HttpResponse:
    tenant = tenant_or_404(slug)
    refusals = tenant.refusals.filter(turn=turn_id).order_by("id")
    row = tenant.turns.filter(pk=turn_id).first()
    if row is None:
        # A turn that could not be decided has a fault, and no decision to show.
        if not (fault := refusals.first()):
            raise Http404
        row = Turn(id=turn_id, at=fault.at, version=fault.version)
    # The reasons name the keywords that matched, which are words of the message.
    situation = situation_of(row) if request.user.has_perm(READ_TEXT) else None
    toolset, levers, tools = load_toolsets([row]).get(row.toolset), [], []
    if situation and toolset:
        version = tenant.versions.get(number=row.version)
        decision = decide(version.rules, situation, toolset)
        levers = explain_levers(version.composition, decision, len(toolset.tools))
        tools = explain_tools(decision, toolset)
    calls = Call.objects.filter(turn=row.pk).order_by("id")
    return render_page(
        request,
        "turn",
        tenant.name,
        tenant=tenant,
        tab="turns",
        turn=row,
        situation=situation,
        refusals=[(refusal, CAUSES[refusal.cause][1]) for refusal in refusals],
        selection=Selection.objects.filter(pk=row.pk).first(),
        calls=[(call, OBSTACLES.get(call.obstacle)) for call in calls],
        is_in_runtime=tenant.conversations.filter(turns__turn=row.pk).exists(),
        has_simulated=any(call.simulated for call in calls),
        levers=levers,
        tools=tools,
    )
