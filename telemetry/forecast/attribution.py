"""Spreads what the levers saved over the rollups, so that any range or filter can sum it."""

from datetime import datetime

from django.db.models import Case, F, FloatField, Value, When
from django.db.models.functions import Round

from levers.core.profiles import undated
from levers.core.refusals import Kind
from levers.models import Tenant
from telemetry.forecast.bills import Forecast
from telemetry.models import NANOS_PER_USD, Grain, RefusalRollup, UsageRollup
from telemetry.rollups import start_of


def attribute_savings(tenant: Tenant, forecast: Forecast, since: datetime) -> None:
    """Narrowing goes by the tokens withheld, forcing by the calls of forced turns."""
    recent = {"tenant": tenant, "grain__in": Grain.values, "start__gte": start_of(since, Grain.DAY)}
    usage = UsageRollup.objects.filter(**recent)
    by_model = {bills.model: bills for bills in forecast.priced}
    for model in list(usage.values_list("model", flat=True).distinct()):
        if bills := by_model.get(undated(model)):
            narrowing = _each(bills.observed - bills.paid, bills.withheld_tokens)
            forcing = _each(bills.levers_off - bills.observed, bills.forced_turn_calls)
            forced = Case(When(procedure="", then=0.0), default=forcing, output_field=FloatField())
            saved = Round(F("withheld_tokens") * narrowing + F("calls") * forced)
            usage.filter(model=model).exclude(saved_cost=saved).update(saved_cost=saved)
    refusals = RefusalRollup.objects.filter(kind=Kind.SCOPE_REFUSAL, **recent)
    refusals.update(saved_cost=Round(F("refusals") * _each(forecast.refusal_saves, 1)))


def _each(usd: float, count: int) -> Value:
    return Value(usd * NANOS_PER_USD / count if count else 0.0)
