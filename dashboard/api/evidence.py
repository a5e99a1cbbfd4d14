"""Decisions, and what the recorded traffic shows."""

from typing import Any

import msgspec
from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from dashboard.access import READ_TEXT, tenant_for
from levers.catalogue import known_toolset
from levers.core.classifier import Label
from levers.core.explanation import explain_levers, learned_terms
from levers.core.routing import Reason
from levers.core.transcripts import read_transcript
from levers.deciding import decide_now
from telemetry.misses import Miss, explain, missed_turns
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
    learned_terms: dict[str, list[str]] = Field(description="What kept each tool of a learned map.")
    tools: list[str]
    withheld: list[str]
    reasons: dict[str, Reason]
    saved_tokens_estimate: int
    capabilities: list[str]
    forced_tool: str | None
    in_scope: bool
    levers: list[dict[str, str]]


@router.post("/tenants/{slug}/decide", response=DecisionOut)
def decide_turn(request: HttpRequest, slug: str, body: DecideIn) -> dict[str, Any]:
    """Decides the last user message over `tools` or the catalogue, and records nothing."""
    tenant, transcript = tenant_for(request, slug), read_transcript(request.body)
    toolset = transcript.tools.toolset if body.tools else known_toolset(tenant, tenant.live.rules)
    decision = decide_now(tenant.live.rules, transcript.last_situation(), toolset)
    return {
        "version": tenant.live.number,
        "label": decision.verdict.label,
        "confidence": decision.verdict.confidence,
        "matched_keywords": decision.verdict.matched_tool_keywords,
        "learned_terms": {t: terms for t in decision.kept if (terms := learned_terms(decision, t))},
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
    tenant = tenant_for(request, slug)
    refresh_evidence(tenant)
    return build_report(tenant, forecast_now_or_soon(tenant))


@router.get("/tenants/{slug}/missed-turns", response=list[Miss])
def list_missed_turns(
    request: HttpRequest,
    slug: str,
    limit: int = Query(100, ge=1, le=500),  # type: ignore[type-arg]
    offset: int = Query(0, ge=0, le=10**9),  # type: ignore[type-arg]
) -> list[Miss]:
    tenant = tenant_for(request, slug, READ_TEXT)
    refresh_evidence(tenant)
    return explain(tenant, list(missed_turns(tenant)[offset : offset + limit]))
