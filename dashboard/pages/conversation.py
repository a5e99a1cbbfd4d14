"""All that is known of a turn, among the others of its conversation."""

from collections.abc import Iterable
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST, require_safe

from dashboard.access import READ_TEXT, actor_of
from dashboard.pages.shell import render_page
from dashboard.wording import OBSTACLES
from levers.core.explanation import ToolNote, explain_levers, explain_tools
from levers.core.refusals import CAUSES
from levers.deciding import decide_now
from levers.models import Tenant, Version
from runtime.tasks import erase_now_or_soon
from telemetry.judging import situation_of
from telemetry.models import Erasure, Turn
from telemetry.turn_log import Entry, entries_for

AROUND = 15  # Turns shown on either side.


@require_safe
def conversation(request: HttpRequest, tenant: Tenant, turn_id: str) -> HttpResponse:
    turn, siblings = _turn(tenant, turn_id), Turn.objects.none()
    if turn.conversation:
        siblings = tenant.turns.filter(conversation=turn.conversation).exclude(pk=turn_id)
    earlier = list(siblings.filter(at__lte=turn.at).order_by("-at")[: AROUND + 1])
    later = list(siblings.filter(at__gt=turn.at).order_by("at")[: AROUND + 1])
    entries = entries_for([*reversed(earlier[:AROUND]), turn, *later[:AROUND]])
    versions = tenant.versions.filter(number__in={entry.turn.version for entry in entries})
    by_number, reads_text = (
        {v.number: v for v in versions},
        actor_of(request).may(READ_TEXT, tenant),
    )
    return render_page(
        request,
        "conversation",
        tenant,
        chosen=turn,
        is_gone=turn._state.adding,
        turns=[_explained(e, by_number.get(e.turn.version), reads_text) for e in entries],
        earlier=earlier[AROUND:],
        later=later[AROUND:],
        whole=Entry(turn, None, [call for entry in entries for call in entry.calls], [], None),
        is_in_runtime=tenant.conversations.filter(key=turn.conversation).exists(),
        has_simulated=any(call.simulated for entry in entries for call in entry.calls),
    )


def _turn(tenant: Tenant, turn_id: str) -> Turn:
    if turn := tenant.turns.filter(pk=turn_id).first():
        return turn
    # Its events may outlast it, and a turn that could not be decided has only a fault.
    refusals, selections = (
        tenant.refusals.filter(turn=turn_id),
        tenant.selections.filter(pk=turn_id),
    )
    if event := refusals.first() or selections.first():
        return Turn(id=turn_id, tenant=tenant, at=event.at, version=event.version)
    raise Http404


def _explained(entry: Entry, version: Version | None, reads_text: bool) -> dict[str, Any]:
    turn, toolset, situation = entry.turn, entry.toolset, situation_of(entry.turn)
    levers, tools = [], []
    if toolset and situation and version and version.rules.digest == turn.rules:
        decision = decide_now(version.rules, situation, toolset)
        levers = explain_levers(version.composition, decision, len(toolset.tools))
        tools = explain_tools(decision, toolset, quotes=reads_text)
    elif toolset:  # Without the text, what was kept is known but not why.
        kept = toolset.names if turn.kept is None else set(turn.kept)
        tools = [ToolNote(tool.name, tool.name in kept, "") for tool in toolset.tools]
    return {
        "entry": entry,
        "turn": turn,
        "situation": situation if reads_text else None,
        "levers": levers,
        "kept": _by_reason(tool for tool in tools if tool.is_kept),
        "withheld": _by_reason(tool for tool in tools if not tool.is_kept),
        "refusals": [(refusal, CAUSES[refusal.cause][1]) for refusal in entry.refusals],
        "calls": [(call, OBSTACLES.get(call.obstacle)) for call in entry.calls],
    }


def _by_reason(tools: Iterable[ToolNote]) -> list[tuple[str, list[str]]]:
    groups: dict[str, list[str]] = {}
    for tool in tools:
        groups.setdefault(tool.reason, []).append(tool.name)
    return sorted(groups.items(), key=lambda group: len(group[1]))


@require_POST
def erase(request: HttpRequest, tenant: Tenant, turn_id: str) -> HttpResponse:
    turn = get_object_or_404(tenant.turns, pk=turn_id)
    erase_now_or_soon(tenant, Erasure.Kind.CONVERSATION, turn.conversation, actor_of(request))
    return redirect("erasures", tenant.slug)
