"""Spreads what the levers saved over the rollups, so that any range or filter can sum it."""

from datetime import datetime
from math import inf
from typing import Any

from levers.core.profiles import undated
from levers.core.refusals import Kind
from levers.models import Tenant
from telemetry.forecast.bills import Forecast
from telemetry.models import NANOS_PER_USD, Grain, RefusalRollup, UsageRollup
from telemetry.rollups import Tally, buckets, refusal_tally, usage_tally
from telemetry.spans import HOUR


def attribute_savings(tenant: Tenant, forecast: Forecast, since: datetime) -> None:
    """Narrowing goes by the tokens withheld, and forcing by the calls of forced turns."""
    refused, usage = refusal_tally(), usage_tally()
    refusals = buckets(RefusalRollup, tenant, since, Grain.HOUR)
    for hour in refusals.filter(kind=Kind.SCOPE_REFUSAL):
        _set_saving(refused, hour, hour.refusals * forecast.refusal_saves, forecast)
    by_model = {bills.model: bills for bills in forecast.priced}
    hours = buckets(UsageRollup, tenant, since, Grain.HOUR)
    for row in hours.exclude(withheld_tokens=0, procedure=""):
        if bills := by_model.get(undated(row.model)):
            narrowing = (bills.observed - bills.paid) / (bills.withheld_tokens or inf)
            forcing = (bills.levers_off - bills.observed) / (bills.forced_turn_calls or inf)
            saved = row.withheld_tokens * narrowing + (row.calls * forcing if row.procedure else 0)
            _set_saving(usage, row, saved, forecast)
    refused.save()
    usage.save()


def _set_saving(
    tally: Tally[Any], hour: UsageRollup | RefusalRollup, usd: float, forecast: Forecast
) -> None:
    """An hour keeps what an earlier forecast gave it, where this one has seen nothing like it."""
    is_covered = forecast.since is not None and hour.start + HOUR > forecast.since
    change = round(usd * NANOS_PER_USD) - hour.saved_cost
    if usd and change and (is_covered or not hour.saved_cost):
        tally.adjust(hour, {"saved_cost": change})
