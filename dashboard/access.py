"""Who may do what. Pages and the API ask for the same Django permissions as the admin."""

from collections.abc import Callable

from django.contrib import admin
from django.contrib.auth.decorators import permission_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

VIEW = "levers.view_tenant"
EDIT = "levers.change_tenant"
VERSIONS = "levers.view_version"
READ_TEXT = "telemetry.view_turn"
RUN_TURNS = "runtime.add_conversation"
READ_CONVERSATIONS = "runtime.view_conversation"

View = Callable[..., HttpResponse]


def page(view: View, permission: str = VIEW) -> View:
    """Signed-in staff only, never cached, and protected from cross-site posts."""
    return admin.site.admin_view(permission_required(permission, raise_exception=True)(view))


def signed_in(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def require(request: HttpRequest, permission: str) -> User:
    if not signed_in(request).has_perm(permission):
        raise PermissionDenied(f"This needs the permission {permission}.")
    return signed_in(request)


def require_superuser(request: HttpRequest) -> None:
    """A provider can be sent any environment variable, and an MCP server can be any program."""
    if not signed_in(request).is_superuser:
        raise PermissionDenied("Only a superuser may do this.")
