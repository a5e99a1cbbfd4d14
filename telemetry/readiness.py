"""Whether each lever is ready to be enforced, from the tenant's own turns."""

from dataclasses import dataclass, field
from typing import Literal

from levers.core.composition import Composition
from levers.core.refusals import Kind
from levers.core.rules import Rules
from levers.models import Tenant
from telemetry.bounds import Sample, lower_bound, upper_bound
from telemetry.evidence import RoutingTotals, recall_sample, routing_totals
from telemetry.forecast.bills import Forecast
from telemetry.refusals import RefusalQuery
from telemetry.selections import SelectionQuery
from telemetry.spans import Span

Verdict = Literal["no_effect", "unsafe", "not_enough_data", "costs_more", "ready"]
VERDICTS: tuple[Verdict, ...] = ("ready", "costs_more", "not_enough_data", "unsafe", "no_effect")
AGAINST: tuple[Verdict, ...] = ("costs_more", "not_enough_data", "unsafe")  # The gravest last.
SCOPE_TARGET = 0.99  # Of the turns that are in scope, the share that must pass.
ROUNDING_USD = 1e-6
_FORCING_DAYS = 30


@dataclass(frozen=True)
class Readiness:
    verdict: Verdict
    sample: Sample = field(default_factory=Sample)
    target: float = 0.0
    net_saving: float | None = None  # Over the forecast's calls.
    monthly_saving: float | None = None
    problems: int = 0  # Misses, wrong refusals, skipped memories, or turns that `hard` would stop.
    unmarked: int = 0
    is_pending: bool = False  # The replay or the forecast is still running.

    @property
    def turns_needed(self) -> int | None:
        return self.sample.turns_to_settle(self.target)


def routing_verdict(
    composition: Composition, totals: RoutingTotals, sample: Sample, forecast: Forecast | None
) -> Readiness:
    """For L2 and L4 together."""
    target, setting = composition.recall_target, composition.tool_delivery
    saving = forecast.net_saving(setting) if forecast else None
    is_pending = forecast is None or totals.stale_turns > 0
    has_rules = Rules(composition).mapped or composition.active_capabilities
    verdict: Verdict = "ready"
    if not has_rules or (totals.schema_tokens and not totals.saved_tokens and not is_pending):
        verdict = "no_effect"
    elif sample.upper is not None and sample.upper < target:
        verdict = "unsafe"
    elif sample.lower is None or sample.lower < target or is_pending:
        verdict = "not_enough_data"
    elif forecast and forecast.never_narrows(setting):
        verdict = "no_effect"  # No delivery would carry a subset.
    elif saving is not None and saving < -ROUNDING_USD:
        verdict = "costs_more"
    monthly = forecast.monthly(saving) if forecast else None
    return Readiness(verdict, sample, target, saving, monthly, totals.missed_turns, 0, is_pending)


def routing_readiness(tenant: Tenant, forecast: Forecast | None) -> Readiness:
    totals = routing_totals([tenant])[tenant.pk]
    return routing_verdict(tenant.live.composition, totals, recall_sample(tenant, totals), forecast)


def scope_readiness(
    composition: Composition, totals: RoutingTotals, forecast: Forecast | None
) -> Readiness:
    """Unmarked refusals are taken to be wrong as often as the marked ones could be."""
    right, wrong = totals.right_refusals, totals.wrong_refusals + totals.presumed_wrong_refusals
    unmarked = totals.off_topic_turns - right - wrong
    # One judgement of a hundred repeats says no more about the other messages than one does.
    marked = right + totals.wrong_refusals - totals.copied_marks
    passed = totals.turns - totals.unreplayable_turns - totals.off_topic_turns
    passed -= totals.taught_scope_turns
    saving = (
        forecast.scope_saved + forecast.scope_would_save if forecast and forecast.priced else None
    )
    monthly = forecast.monthly(saving) if forecast else None
    if not composition.has_scope or (passed and not totals.off_topic_turns):
        return Readiness("no_effect", is_pending=totals.stale_turns > 0)
    if not passed + wrong:
        return Readiness("not_enough_data", target=SCOPE_TARGET, unmarked=unmarked)
    size = max(1, min(totals.opening_turns, passed + wrong))
    sample = Sample(passed / (passed + wrong), size, passed + wrong, size)
    doubt = upper_bound(min(1, totals.wrong_refusals / marked), marked) if marked else 1.0
    worst = lower_bound(passed / (passed + wrong + unmarked * doubt), size)
    verdict: Verdict = (
        "ready" if worst >= SCOPE_TARGET and not totals.stale_turns else "not_enough_data"
    )
    if (sample.upper or 0) < SCOPE_TARGET:
        verdict = "unsafe"
    return Readiness(verdict, sample, SCOPE_TARGET, saving, monthly, wrong, unmarked)


def memory_readiness(forecast: Forecast | None) -> Readiness:
    """Nothing shows whether a turn needed a memory, so this only says whether there is a list."""
    if forecast is None or not forecast.memory_turns:
        return Readiness("not_enough_data", is_pending=forecast is None)
    saving = forecast.memory_saved + forecast.memory_would_save if forecast.priced else None
    skipped = len(forecast.skippable_memories)
    return Readiness(
        "ready" if skipped else "no_effect",
        Sample(turns=forecast.memory_turns),
        net_saving=saving,
        monthly_saving=forecast.monthly(saving),
        problems=skipped,
    )


def forcing_readiness(tenant: Tenant) -> Readiness:
    """Whether `hard` would stop turns that `soft` let through."""
    if not tenant.live.composition.procedures:
        return Readiness("no_effect")
    span = Span.last_days(_FORCING_DAYS, [tenant.pk])
    stopping = (Kind.FORCING_REFUSAL, Kind.HARD_STOP, Kind.UNHONOURED_FORCE)
    stops = sum(
        total.refusals
        for total in RefusalQuery(span).by_cause()
        if total.kind in stopping or (total.kind == Kind.UNENFORCED and total.cause != "off_topic")
    )
    honoured = sum(totals.honoured for totals in SelectionQuery(span).by_step())
    verdict: Verdict = "unsafe" if stops else "ready" if honoured else "not_enough_data"
    return Readiness(verdict, Sample(turns=honoured), problems=stops)


def readiness_by_lever(tenant: Tenant, forecast: Forecast | None) -> dict[str, Readiness]:
    """By the name of each lever's setting."""
    composition, totals = tenant.live.composition, routing_totals([tenant])[tenant.pk]
    sample = recall_sample(tenant, totals)
    return {
        "tool_routing_mode": routing_verdict(composition, totals, sample, forecast),
        "scope_filter_mode": scope_readiness(composition, totals, forecast),
        "intent_filter_mode": memory_readiness(forecast),
        "procedural_force_tool_choice": forcing_readiness(tenant),
    }
