"""A tenant's totals and evidence, as the command, the API and the routing page give them."""

from dataclasses import dataclass

from levers.models import Tenant
from telemetry.costs import usage_by, usage_rollups, usage_totals
from telemetry.evidence import recall_bound, routing_totals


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
    tool_turns: int
    tool_conversations: int
    missed_turns: int
    recall: float | None
    recall_lower: float | None
    recall_target: float
    schema_tokens: int
    schema_tokens_saved: int
    schema_tokens_saved_share: float | None


def build_report(tenant: Tenant) -> Report:
    rollups = usage_rollups(tenant)
    usage, routing = usage_totals(rollups), routing_totals([tenant])[tenant.pk]
    bound = recall_bound(tenant, routing)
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
        tool_turns=routing.tool_turns,
        tool_conversations=bound.conversations,
        missed_turns=routing.missed_turns,
        recall=routing.recall,
        recall_lower=bound.lower,
        recall_target=tenant.live.composition.recall_target,
        schema_tokens=routing.schema_tokens,
        schema_tokens_saved=routing.saved_tokens,
        schema_tokens_saved_share=routing.saved_share,
    )
