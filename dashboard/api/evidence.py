"""Decisions, and what the recorded traffic shows."""

from datetime import timedelta
from typing import Any, Literal

import msgspec
from django.http import HttpRequest
from django.utils import timezone
from ninja import Query, Router, Schema

from dashboard.access import READ_TEXT, VIEW, require
from levers.catalogue import known_toolset
from levers.core.classifier import Label
from levers.core.decision import decide
from levers.core.explanation import explain_levers
from levers.core.routing import Reason
from levers.core.transcripts import read_transcript
from levers.tenants import get_tenant
from telemetry.costs import usage_by, usage_rollups
from telemetry.misses import Miss, explain, missed_turns
from telemetry.models import Grain
from telemetry.report import Report, build_report
from telemetry.tasks import forecast_now_or_soon, refresh_evidence

router = Router()


class DecideIn(Schema):
    text: str | None = None
    messages: list[dict[str, Any]] | None = None
    tools: list[dict[str, Any]] = []


class DecisionOut(Schema):
    version: int
    label: Label
    confidence: float
    matched_keywords: dict[str, list[str]]
    tools: list[str]
    withheld: list[str]
    reasons: dict[str, Reason]
    saved_tokens_estimate: int
    capabilities: list[str]
    forced_tool: str | None
    in_scope: bool
    levers: list[dict[str, str]]


class CostOut(Schema):
    group: str
    calls: int
    cost_usd: float | None
    unpriced_calls: int
    estimated_calls: int
    uncached: int
    cache_read: int
    cache_write: int
    output: int


@router.post("/tenants/{slug}/decide", response=DecisionOut)
def decide_turn(request: HttpRequest, slug: str, body: DecideIn) -> dict[str, Any]:
    """Decides the last user message over `tools` or the catalogue, and records nothing."""
    require(request, VIEW)
    tenant, transcript = get_tenant(slug), read_transcript(request.body)
    toolset = transcript.tools.toolset if body.tools else known_toolset(tenant)
    decision = decide(tenant.live.rules, transcript.last_situation(), toolset)
    return {
        "version": tenant.live.number,
        "label": decision.verdict.label,
        "confidence": decision.verdict.confidence,
        "matched_keywords": decision.verdict.matched_tool_keywords,
        "tools": decision.kept,
        "withheld": [tool.name for tool in toolset.tools if tool.name not in decision.reasons],
        "reasons": decision.reasons,
        "saved_tokens_estimate": decision.saved_tokens,
        "capabilities": sorted(decision.capabilities),
        "forced_tool": decision.forced_tool,
        "in_scope": decision.in_scope,
        "levers": msgspec.to_builtins(
            explain_levers(tenant.live.composition, decision, len(toolset.tools))
        ),
    }


@router.get("/tenants/{slug}/report", response=Report)
def get_report(request: HttpRequest, slug: str) -> Report:
    """The evidence is complete once `turns_awaiting_replay` is 0."""
    require(request, VIEW)
    tenant = get_tenant(slug)
    refresh_evidence(tenant)
    return build_report(tenant, forecast_now_or_soon(tenant))


@router.get("/tenants/{slug}/missed-turns", response=list[Miss])
def list_missed_turns(
    request: HttpRequest,
    slug: str,
    limit: int = Query(100, ge=1, le=500),  # type: ignore[type-arg]
    offset: int = Query(0, ge=0, le=10**9),  # type: ignore[type-arg]
) -> list[Miss]:
    require(request, READ_TEXT)
    tenant = get_tenant(slug)
    refresh_evidence(tenant)
    return explain(tenant, list(missed_turns(tenant)[offset : offset + limit]))


@router.get("/costs", response=list[CostOut])
def list_costs(
    request: HttpRequest,
    by: Literal["day", "hour", "model", "provider", "tenant"] = "day",
    tenant: str | None = None,
    days: int = Query(30, ge=1, le=3650),  # type: ignore[type-arg]
) -> list[dict[str, Any]]:
    """Whole UTC days, today included."""
    require(request, VIEW)
    since = (timezone.now() - timedelta(days=days - 1)).replace(hour=0)
    grain = Grain.HOUR if by == "hour" else Grain.DAY
    rollups = usage_rollups(get_tenant(tenant) if tenant else None, since, grain)
    dimension = {"day": "start", "hour": "start", "tenant": "tenant__slug"}.get(by, by)
    return [
        vars(totals) | {"group": msgspec.to_builtins(group), "cost_usd": totals.cost_usd}
        for group, totals in usage_by(rollups, dimension).items()
    ]
