"""Tenants at a glance, their turns and their costs."""

from datetime import datetime
from typing import Any, Literal

import msgspec
from django.http import HttpRequest
from ninja import Field, Query, Router, Schema
from ninja.pagination import paginate

from dashboard.access import READ_TEXT, actor_of
from dashboard.api.inputs import Period
from levers.core.classifier import Label
from levers.core.fields import Identifier
from levers.models import Tenant
from telemetry.costs import UsageQuery, UsageTotals
from telemetry.spans import Span
from telemetry.standings import Line, lines_of
from telemetry.turn_log import Entry, TurnKind, TurnQuery, entries_for

router = Router()
Dimension = Literal["day", "hour", "tenant", "model", "provider", "role", "procedure"]


class LineOut(Schema):
    slug: str
    name: str
    tool_routing_mode: str = Field(validation_alias="routing_mode")
    attention: str = Field(validation_alias="attention.name.lower")
    verdict: str | None = Field(description="As the worker last found it. Readiness is current.")
    calls: int
    cost_usd: float | None
    net_saving_usd_per_month: float | None = Field(validation_alias="monthly_saving")
    refusals: int


class CallFilter(Period):
    model: Identifier | None = None
    provider: Identifier | None = None
    role: Identifier | None = None
    procedure: Identifier | None = None

    def call_filters(self) -> dict[str, str]:
        return self.dict(include={"model", "provider", "role", "procedure"}, exclude_none=True)


class CostOut(Schema):
    group: str
    calls: int
    cost_usd: float | None
    levers_off_usd: float | None = Field(description="An estimate.")
    unpriced_calls: int
    estimated_calls: int
    uncached: int
    cache_read: int
    cache_write: int
    output: int


class TurnFilter(CallFilter):
    q: Identifier = Field("", description="Words of the text, or a conversation's id.")
    kind: TurnKind | None = None
    label: Label | None = None
    tool: Identifier = Field("", description="One that the model called.")
    before: Identifier = Field("", description="The id of the last turn of the page before.")
    limit: int = Field(100, ge=1, le=500)


class TurnOut(Schema):
    id: str
    tenant: str
    conversation_id: str
    at: datetime
    version: int
    mode: str
    label: str
    message: str | None = Field(description="Null if it is not stored, or you may not read it.")
    kept: list[str] | None = Field(description="Null if every tool was.")
    called: list[str]
    missed: list[str] | None
    forced_tool: str | None
    tokens: int
    cost_usd: float | None
    duration_ms: int


@router.get("/overview", response=list[LineOut])
@paginate
def list_standings(request: HttpRequest, period: Query[Period]) -> list[Line]:
    """Those that need attention come first."""
    span, tenants = period.span(request), actor_of(request).tenants()
    lines = lines_of(tenants.filter(slug=period.tenant) if period.tenant else tenants, span)
    return sorted(lines, key=lambda line: line.attention)


@router.get("/costs", response=list[CostOut])
def list_costs(
    request: HttpRequest, filters: Query[CallFilter], by: Dimension = "day"
) -> list[dict[str, Any]]:
    span = filters.span(request)
    if by == "hour":
        span = Span.of_hours(span.since, span.until, span.tenant_ids)
    query = UsageQuery(span, filters.call_filters())
    groups: dict[Any, UsageTotals]
    if by in ("day", "hour"):
        steps = zip(span.edges, query.by_step(), strict=False)
        groups = {start: totals for start, totals in steps if totals.calls}
    else:
        groups = query.by("tenant__slug" if by == "tenant" else by)
    return [
        vars(totals)
        | {"group": msgspec.to_builtins(group)}
        | {"cost_usd": totals.cost_usd, "levers_off_usd": totals.levers_off_usd}
        for group, totals in groups.items()
    ]


@router.get("/turns", response=list[TurnOut])
def list_turns(request: HttpRequest, filters: Query[TurnFilter]) -> list[dict[str, Any]]:
    """Newest first. Only the text that you may read is searched."""
    actor, span = actor_of(request), filters.span(request)
    wanted = filters.kind or "", filters.label or "", filters.tool, filters.call_filters()
    query = TurnQuery(span, filters.q, actor.tenant_ids(READ_TEXT), *wanted)
    entries = entries_for(list(query.rows(filters.before)[: filters.limit]))
    tenants = Tenant.objects.only("slug").in_bulk({entry.turn.tenant_id for entry in entries})
    return [
        _turn_out(entry, tenant, reads_text=actor.may(READ_TEXT, tenant))
        for entry in entries
        if (tenant := tenants.get(entry.turn.tenant_id))
    ]


def _turn_out(entry: Entry, tenant: Tenant, *, reads_text: bool) -> dict[str, Any]:
    turn = entry.turn
    return vars(turn) | {
        "tenant": tenant.slug,
        "conversation_id": turn.conversation,
        "message": turn.situation["message"] if reads_text and turn.situation else None,
        "forced_tool": entry.selection.pre_tool if entry.selection else None,
        "tokens": entry.tokens,
        "cost_usd": entry.cost_usd if entry.calls else None,
        "duration_ms": entry.duration_ms,
    }
