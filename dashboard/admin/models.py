"""What is known of models: profiles and prices."""

from typing import Any

from django.contrib import admin
from django.db import transaction
from django.http import HttpRequest

from dashboard.admin.base import InstallationAdmin
from levers.models import ModelProfile
from telemetry.models import Price
from telemetry.tasks import price_calls


@admin.register(ModelProfile)
class ModelProfileAdmin(InstallationAdmin):
    heading, one = "Model profiles", "a profile"
    introduction = (
        "Current Claude and GPT models are built in. Add a profile for any other, so that it can "
        "be narrowed and forced, or to correct a built-in one."
    )
    list_display = ["model", "binds_tools", "forcing", "cache_minimum"]
    search_fields = ["model"]


@admin.register(Price)
class PriceAdmin(InstallationAdmin):
    heading, one = "Prices", "a price"
    introduction = (
        "List prices are built in. Add one for a model that has none, or to use your own rate. "
        "It applies to later calls, and to past ones that had no price."
    )
    list_display = ["model", "uncached", "output", "cache_read", "cache_write"]
    search_fields = ["model"]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: Any) -> None:
        super().save_model(request, obj, form, change)
        transaction.on_commit(price_calls.delay, robust=True)
