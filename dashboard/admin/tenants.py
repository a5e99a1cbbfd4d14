from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.shortcuts import redirect
from unfold.admin import ModelAdmin

from dashboard.access import signed_in
from dashboard.admin.tenant_form import SETTINGS, TenantForm
from levers.models import Tenant
from levers.publishing import create_tenant, publish


@admin.register(Tenant)
class TenantAdmin(ModelAdmin):
    form = TenantForm
    fields = ["name", "slug", *SETTINGS, "base"]
    list_display = ["name", "slug", "created_at"]
    search_fields = ["name", "slug"]
    actions = None
    change_form_before_template = "dashboard/settings_tabs.html"  # type: ignore[assignment]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["slug"] if obj else []

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        # A read-only page can show the model's own fields, but not the form's.
        return self.fields if not obj or self.has_change_permission(request) else ["name", "slug"]

    def get_prepopulated_fields(self, request: HttpRequest, obj: Any = None) -> dict[str, Any]:
        return {} if obj else {"slug": ["name"]}

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: Any) -> None:
        author = signed_in(request).username
        if change:
            publish(obj, form.composition, author, base=None)
        else:
            obj.pk = create_tenant(form.composition, author).pk

    def response_post_save_add(self, request: HttpRequest, obj: Tenant) -> Any:
        return redirect("routing", obj.slug)

    response_post_save_change = response_post_save_add

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("overview")

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        # The stock page would load and list every stored call.
        summary = [f"{tenant}, with all its versions, tools, turns and calls" for tenant in objs]
        return summary, {}, set(), []
