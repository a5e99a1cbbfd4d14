"""Stores calls with their costs, and fills in costs once a missing price is entered."""

from collections.abc import Sequence
from datetime import UTC, datetime

from django.db import transaction

from levers.core.events import CallEvent
from levers.core.usage import TOKEN_KINDS
from levers.tenants import lock_tenants
from telemetry.bulk import save_all
from telemetry.models import NANOS_PER_USD, Call, Selection
from telemetry.pacing import paced
from telemetry.prices import Rates, entered_rates, list_rates
from telemetry.rollups import usage_tally

PRICING_BATCH = 1000


def store_calls(events: Sequence[CallEvent]) -> None:
    """After their selections."""
    if not events:
        return
    new = {event.call_id: event for event in events}
    for known in Call.objects.filter(pk__in=list(new)).values_list("pk", flat=True):
        del new[known]
    entered, tally = entered_rates(), usage_tally()
    calls = [_priced_call(event, entered) for event in new.values()]
    forced = Selection.objects.filter(pk__in={call.turn for call in calls})
    procedures = dict(forced.values_list("pk", "procedure"))
    # A later call of the turn may have come first, from another instance.
    for earlier in Call.objects.filter(turn__in=list(procedures), procedure=""):
        tally.remove(earlier)
        calls.append(earlier)
    for call in calls:
        call.procedure = procedures.get(call.turn, "")
        tally.add(call)
    save_all(Call, calls)
    tally.save()


def _priced_call(event: CallEvent, entered: dict[str, Rates]) -> Call:
    usage = event.usage
    call = Call(
        id=event.call_id,
        tenant_id=event.tenant_id,
        turn=event.turn_id,
        at=datetime.fromtimestamp(event.at, UTC),
        format=event.format,
        provider=event.provider,
        simulated=event.provider_kind == "simulator",
        model=event.model,
        role=event.role[:20],
        status=event.status,
        outcome=event.outcome,
        duration_ms=event.duration_ms,
        cache_write_1h=usage.cache_write_1h,
        usage_is_estimate=event.usage_is_estimate,
        priced=not (usage.prompt or usage.output),  # A refused call is free at any price.
        tools_offered=event.tools_offered,
        tools_sent=event.tools_sent,
        withheld_tokens=event.withheld_tokens,
        conversation=event.conversation_id,
        layout=event.layout,
        delivery=event.delivery,
        forced_tool=event.forced_tool,
        needs_gateway=event.needs_gateway,
        cache_miss=event.cache_miss,
        obstacle=event.obstacle,
        violations=list(event.violations) or None,
        fault=event.fault,
        **{kind: getattr(usage, kind) for kind in TOKEN_KINDS},
    )
    listed = list_rates(event.provider_kind, event.provider_url, event.model, usage, call.at)
    if rates := entered.get(event.model) or listed:
        rates.charge(call)
    if listed:  # An entered price covers tokens only.
        call.fees_cost = round(usage.web_searches * listed.web_search * NANOS_PER_USD / 1000)
    return call


def price_unpriced_calls() -> int:
    """Price the calls whose model has been given a price since, and return how many."""
    return sum(paced(iter(_price_batch, 0)))


@transaction.atomic
def _price_batch() -> int:
    entered = entered_rates()
    waiting = Call.objects.filter(priced=False, model__in=list(entered))
    tenant_ids = lock_tenants(waiting.values_list("tenant", flat=True)[:PRICING_BATCH])
    calls = list(waiting.filter(tenant__in=list(tenant_ids))[:PRICING_BATCH])
    tally = usage_tally()
    for call in calls:
        tally.remove(call)
        entered[call.model].charge(call)
        tally.add(call)
    save_all(Call, calls)
    tally.save()
    return len(calls)
