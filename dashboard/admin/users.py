"""Django's own user pages, without its groups and permissions: rights come from memberships."""

from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm

from dashboard.access import actor_of
from dashboard.admin.base import InstallationAdmin
from levers.members import remove_member

admin.site.unregister([User, Group])


@admin.register(User)
class UserAdmin(InstallationAdmin, auth_admin.UserAdmin[User]):  # type: ignore[misc]
    heading, one = "People", "a person"
    introduction = "Add a person here. Then give them a role under a tenant's Settings, Members."
    form = UserChangeForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm
    list_display = ["username", "email", "access", "is_active"]
    list_filter = ()

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        new = ["usable_password", "password1", "password2"]
        rest = ["password", "is_active", "is_superuser"] if obj else new
        return [(None, {"fields": ["username", "email", *rest]})]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return User.objects.prefetch_related("memberships__tenant")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "is_superuser":
            kwargs |= {"label": "Administrator", "help_text": "Has every right in every tenant."}
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    @admin.display
    def access(self, user: User) -> str:
        roles = [f"{member.role} of {member.tenant.slug}" for member in user.memberships.all()]
        more = f", and {len(roles) - 3} more" if len(roles) > 3 else ""
        return "administrator" if user.is_superuser else ", ".join(roles[:3]) + more or "none yet"

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        standing = "an administrator" if obj.is_superuser else "no administrator"
        detail = (
            f"{obj} ({obj.email or 'no address'}) {'may' if obj.is_active else 'may not'} sign in"
        )
        actor_of(request).did("account saved", None, f"{detail}, and is {standing}.")

    log_change = log_addition

    def log_deletions(self, request: HttpRequest, queryset: Iterable[Any]) -> Any:
        for user in queryset:
            for member in user.memberships.all():
                remove_member(member, actor_of(request))
            actor_of(request).did("access removed", None, f"The account of {user} was deleted.")
