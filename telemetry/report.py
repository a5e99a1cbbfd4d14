"""A tenant's totals and evidence, as the command, the API and the routing page give them."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from levers.models import Tenant
from telemetry.costs import usage_by, usage_rollups, usage_totals
from telemetry.evidence import routing_totals
from telemetry.forecast.bills import Forecast
from telemetry.readiness import Readiness, Verdict, routing_readiness

RECENTLY = timedelta(days=7)


@dataclass(frozen=True)
class Report:
    tenant: str
    version: int
    tool_routing_mode: str
    calls: int
    cost_usd: float | None
    unpriced_calls: int
    estimated_calls: int
    simulated_calls: int
    narrowed_calls: int
    calls_sent_whole: dict[str, int]
    turns: int
    enforced_turns: int
    unreplayable_turns: int
    turns_awaiting_replay: int
    gone_turns: int
    tool_turns: int
    tool_conversations: int
    missed_turns: int
    recall: float | None
    recall_lower: float | None
    recall_upper: float | None
    recall_target: float
    prompted_turns: int
    schema_tokens: int
    schema_tokens_saved: int
    schema_tokens_saved_share: float | None
    net_saving_usd: float | None
    net_saving_usd_per_month: float | None
    levers_off_usd: float | None
    delivery_costs_usd: dict[str, float]
    verdict: Verdict
    enforced_share: float
    conversations_needing_gateway: int


def build_report(
    tenant: Tenant, forecast: Forecast | None = None, readiness: Readiness | None = None
) -> Report:
    rollups = usage_rollups(tenant)
    usage, routing = usage_totals(rollups), routing_totals([tenant])[tenant.pk]
    readiness = readiness or routing_readiness(tenant, forecast)
    sample, priced = readiness.sample, forecast if forecast and forecast.priced else None
    settings = ["auto", *priced.possible_deliveries] if priced else []
    obstacles = usage_by(rollups.exclude(obstacle=""), "obstacle")
    return Report(
        tenant=tenant.slug,
        version=tenant.live.number,
        tool_routing_mode=tenant.live.composition.tool_routing_mode,
        calls=usage.calls,
        cost_usd=usage.cost_usd,
        unpriced_calls=usage.unpriced_calls,
        estimated_calls=usage.estimated_calls,
        simulated_calls=usage_totals(rollups.filter(simulated=True)).calls,
        narrowed_calls=usage.narrowed_calls,
        calls_sent_whole={obstacle: totals.calls for obstacle, totals in obstacles.items()},
        turns=routing.turns + routing.stale_turns,
        enforced_turns=routing.enforced_turns,
        unreplayable_turns=routing.unreplayable_turns,
        turns_awaiting_replay=routing.stale_turns,
        gone_turns=routing.gone_turns,
        tool_turns=routing.tool_turns,
        tool_conversations=sample.conversations,
        missed_turns=routing.missed_turns,
        recall=routing.recall,
        recall_lower=sample.lower,
        recall_upper=sample.upper,
        prompted_turns=routing.prompted_turns,
        recall_target=tenant.live.composition.recall_target,
        schema_tokens=routing.schema_tokens,
        schema_tokens_saved=routing.saved_tokens,
        schema_tokens_saved_share=routing.saved_share,
        net_saving_usd=readiness.net_saving,
        net_saving_usd_per_month=readiness.monthly_saving,
        levers_off_usd=priced.levers_off if priced else None,
        delivery_costs_usd={setting: priced.bill(setting) for setting in settings if priced},
        verdict=readiness.verdict,
        enforced_share=tenant.as_live.enforced_share * tenant.live.rules.withholds_tools,
        conversations_needing_gateway=_conversations_needing_gateway(tenant),
    )


def _conversations_needing_gateway(tenant: Tenant) -> int:
    calls = tenant.calls.filter(needs_gateway=True, at__gte=timezone.now() - RECENTLY)
    return calls.values("conversation").distinct().count()
