"""Keeps the tokens of calls that went before their model had a price, so that one can follow."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from django.db import transaction

from levers.core.usage import TOKEN_KINDS
from levers.tenants import lock_tenants
from telemetry.models import COST_FIELDS, USAGE_DIMENSIONS, Call, Grain, UnpricedRollup
from telemetry.prices import entered_rates
from telemetry.rollups import Tally, usage_tally

_BATCH = 500
_TOKENS = (*TOKEN_KINDS, "cache_write_1h")
_COUNTERS: dict[str, Callable[[Call], int]] = {name: attrgetter(name) for name in _TOKENS}
_COUNTERS["calls"] = lambda call: 1


def keep_for_pricing(calls: Iterable[Call]) -> None:
    tally = Tally[Call](UnpricedRollup, {name: name for name in USAGE_DIMENSIONS}, _COUNTERS)
    for call in calls:
        tally.add(call)
    tally.save(grains=[Grain.HOUR])


@transaction.atomic
def price_some_hours() -> int:
    """An entered price is the same for every token, so an hour costs what its calls would."""
    entered, tally = entered_rates(), usage_tally()
    waiting = UnpricedRollup.objects.filter(model__in=list(entered))
    tenant_ids = lock_tenants(waiting.values_list("tenant", flat=True)[:_BATCH])
    hours = list(waiting.filter(tenant__in=list(tenant_ids))[:_BATCH])
    for hour in hours:
        summed = Call(**{name: getattr(hour, name) for name in _TOKENS})
        entered[hour.model].charge(summed)
        costs = {name: getattr(summed, name) for name in COST_FIELDS}
        tally.adjust(hour, costs | {"unpriced_calls": -hour.calls})
    tally.save()
    UnpricedRollup.objects.filter(pk__in=[hour.pk for hour in hours]).delete()
    return len(hours)
