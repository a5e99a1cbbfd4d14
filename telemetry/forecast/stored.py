"""Keeps each tenant's forecast, and with it the order of deliveries that `auto` goes by."""

import hashlib
from datetime import timedelta

import msgspec
from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from levers.core.rules import Rules
from levers.models import Tenant
from levers.tenants import lock_tenants
from telemetry.costs import usage_rollups
from telemetry.forecast.attribution import attribute_savings
from telemetry.forecast.bills import Forecast, forecast_for
from telemetry.models import Grain, RoutingRollup, StoredForecast
from telemetry.rollups import buckets

FRESH_FOR = timedelta(minutes=10)
_ALWAYS_REMADE = 200  # Calls and turns. So few take no time, and each of them matters.
_REMADE_IN_A_REQUEST = 5000


def settings_digest(rules: Rules, *more: object) -> str:
    """Of all that a forecast depends on, apart from the traffic."""
    composition = rules.composition
    for_imports = composition.model and composition.model.model_name, len(composition.system_prompt)
    return hashlib.sha256(repr((rules.digest, for_imports, more)).encode()).hexdigest()[:32]


def activity_of(tenant: Tenant) -> int:
    """It changes with each call or turn, and when a price is filled in."""
    usage = usage_rollups(tenant).aggregate(a=Sum("calls"), b=Sum("unpriced_calls"))
    turns = buckets(RoutingRollup, tenant, None, Grain.DAY).aggregate(n=Sum("turns"))["n"]
    return sum(int(count or 0) for count in (*usage.values(), turns))


def remake_forecast(tenant: Tenant) -> Forecast:
    now, activity, rules = timezone.now(), activity_of(tenant), tenant.live.rules
    forecast = forecast_for(tenant, rules, now)
    values = {"settings": settings_digest(rules), "activity": activity, "made_at": now}
    with transaction.atomic():
        for row in lock_tenants([tenant.pk]).values():
            result = {"result": msgspec.json.decode(msgspec.json.encode(forecast))}
            last = StoredForecast.objects.filter(tenant=row).values_list("made_at", flat=True)
            if forecast.since:
                attribute_savings(row, forecast, min([forecast.since, *last]))
            StoredForecast.objects.update_or_create(values | result, tenant=row)
            # Imports say too little of real timing to overrule the default.
            if forecast.days and row.cheapest != forecast.cheapest:
                row.cheapest = forecast.cheapest
                row.save(update_fields=["cheapest"])
    return forecast


def _read(stored: StoredForecast) -> Forecast:
    return msgspec.convert(stored.result, Forecast, strict=False)


def current_forecast(tenant: Tenant, *, can_wait: bool = False) -> Forecast | None:
    """None while a large one is still to be made by the worker, which `can_wait` stands for."""
    stored, activity = StoredForecast.objects.filter(tenant=tenant).first(), activity_of(tenant)
    is_quick = activity <= _REMADE_IN_A_REQUEST
    if stored is None or stored.settings != settings_digest(tenant.live.rules):
        return remake_forecast(tenant) if can_wait or is_quick else None
    age, growth = timezone.now() - stored.made_at, abs(activity - stored.activity)
    is_due = age > FRESH_FOR or growth > stored.activity / 4 if growth else age > timedelta(days=1)
    is_young = min(activity, stored.activity) <= _ALWAYS_REMADE
    if (is_due and can_wait) or (growth and is_young and is_quick):
        return remake_forecast(tenant)
    return _read(stored)
