from collections.abc import Iterable
from typing import Any

from django.db.models import Model
from django.http import HttpRequest
from unfold.admin import ModelAdmin

from dashboard.access import actor_of
from levers.references import reasons_to_keep


class InstallationAdmin(ModelAdmin):
    """For administrators alone, with each change in the audit log."""

    actions = None
    heading = one = introduction = ""  # For the top of its list.

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    has_add_permission = has_change_permission = has_view_permission
    has_delete_permission = has_module_permission = has_view_permission

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        actor_of(request).changed_shared(obj)

    log_change = log_addition

    def log_deletions(self, request: HttpRequest, queryset: Iterable[Model]) -> Any:
        for row in queryset:
            actor_of(request).changed_shared(row, "deleted")


class NamedAdmin(InstallationAdmin):
    """For what compositions refer to by name."""

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name"] if obj else []

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        protected = [reason for row in objs for reason in reasons_to_keep(row)]
        return [str(row) for row in objs], {}, set(), protected
