"""Gateway keys and API tokens."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from unfold.admin import ModelAdmin

from dashboard.access import signed_in
from dashboard.models import ApiToken
from dashboard.pages.shell import render_page
from levers.models import GatewayKey
from levers.tokens import HashedToken


class TokenAdmin(ModelAdmin):
    actions = ["revoke"]
    search_fields = ["label", "hint"]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: Any) -> None:
        if change:
            obj.save(update_fields=["label"])  # Never the whole row: that could undo a revocation.
        else:
            obj.new_secret = obj.issue()

    def response_add(
        self, request: HttpRequest, obj: Any, post_url_continue: Any = None
    ) -> HttpResponse:
        # Shown in this response alone. A flash message would be stored on its way to the next.
        title = f"New {self.opts.verbose_name}"
        origin = request.build_absolute_uri("/").rstrip("/")
        return render_page(request, "secret", title, token=obj, origin=origin)

    @admin.action(description="Revoke the selected", permissions=["change"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        tokens: list[HashedToken] = list(queryset)
        for token in tokens:
            token.revoke()
        self.message_user(request, f"Revoked: {', '.join(map(str, tokens))}")


@admin.register(GatewayKey)
class GatewayKeyAdmin(TokenAdmin):
    list_display = ["hint", "label", "serves", "created_at", "revoked_at"]
    autocomplete_fields = ["tenants"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[GatewayKey]:
        return GatewayKey.objects.prefetch_related("tenants")

    @admin.display
    def serves(self, key: GatewayKey) -> str:
        return ", ".join(tenant.slug for tenant in key.tenants.all())


@admin.register(ApiToken)
class ApiTokenAdmin(TokenAdmin):
    list_display = ["hint", "label", "owner", "created_at", "revoked_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiToken]:
        user, tokens = signed_in(request), ApiToken.objects.select_related("owner")
        return tokens if user.is_superuser else tokens.filter(owner=user)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: Any) -> None:
        if not change:
            obj.owner = signed_in(request)
        super().save_model(request, obj, form, change)
