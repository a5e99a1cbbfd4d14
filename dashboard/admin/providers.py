"""Providers, and what is known of their models: profiles and prices."""

from typing import Any

from django.contrib import admin
from django.db import transaction
from django.http import HttpRequest
from unfold.admin import ModelAdmin

from dashboard.access import signed_in
from levers.models import ModelProfile, Provider
from levers.publishing import reasons_to_keep
from runtime.gateway.errors import GatewayError
from runtime.gateway.providers import credentials
from telemetry.models import Price
from telemetry.tasks import price_calls


class SuperuserAdmin(ModelAdmin):
    """For what compositions refer to by name, and only a superuser may define."""

    actions = None

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name"] if obj else []

    def has_add_permission(self, request: HttpRequest) -> bool:
        return signed_in(request).is_superuser

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return signed_in(request).is_superuser

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return signed_in(request).is_superuser

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        protected = [reason for row in objs for reason in reasons_to_keep(row)]
        return [str(row) for row in objs], {}, set(), protected


@admin.register(Provider)
class ProviderAdmin(SuperuserAdmin):
    list_display = ["name", "kind", "address", "key"]

    @admin.display
    def address(self, provider: Provider) -> str:
        return "built in" if provider.kind == "simulator" else provider.config.api_root

    @admin.display
    def key(self, provider: Provider) -> str:
        try:
            return (
                f"From {provider.config.key_variable}"
                if credentials(provider.config)
                else "None needed"
            )
        except GatewayError as error:
            return error.message


@admin.register(ModelProfile)
class ModelProfileAdmin(ModelAdmin):
    list_display = ["model", "binds_tools", "forcing", "cache_minimum"]
    search_fields = ["model"]


@admin.register(Price)
class PriceAdmin(ModelAdmin):
    list_display = ["model", "uncached", "output", "cache_read", "cache_write"]
    search_fields = ["model"]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: Any) -> None:
        super().save_model(request, obj, form, change)
        transaction.on_commit(price_calls.delay, robust=True)
