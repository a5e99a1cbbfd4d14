"""Who may do what. Every page and endpoint reaches a tenant through here."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache

from dashboard.time_zones import zone_of
from levers.actors import Actor, Right
from levers.models import Tenant, Via
from levers.tenants import UnknownTenantError, get_tenant

EDIT, OWN, READ_TEXT = Right.EDIT, Right.OWN, Right.READ_TEXT
View = Callable[..., HttpResponse]


def signed_in(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def actor_of(request: HttpRequest) -> Actor:
    if "actor" not in vars(request):
        via = Via.API if request.path_info.startswith("/api/") else Via.PAGE
        vars(request)["actor"] = Actor.of(signed_in(request), via)
    actor: Actor = vars(request)["actor"]
    return actor


def administrator(request: HttpRequest) -> Actor:
    actor_of(request).require_administrator()
    return actor_of(request)


def tenant_for(request: HttpRequest, slug: str, *rights: Right) -> Tenant:
    tenant = get_tenant(slug, actor_of(request))
    actor_of(request).require(tenant, *rights)
    return tenant


def tenant_ids(request: HttpRequest, tenant: Tenant | None) -> list[int] | None:
    """The one tenant, or else all that the person may see."""
    return [tenant.pk] if tenant else actor_of(request).tenant_ids()


def page(view: View, *rights: Right) -> View:
    """Signed in and never cached. A `slug` in the path reaches the view as its tenant."""

    @never_cache
    @login_required
    @wraps(view)
    def guarded(request: HttpRequest, slug: str | None = None, **more: Any) -> HttpResponse:
        try:
            tenant = [tenant_for(request, slug, *rights)] if slug else []
        except UnknownTenantError:
            raise Http404 from None
        with timezone.override(zone_of(request)):
            try:
                return view(request, *tenant, **more)
            except BadRequest as error:  # Django's own page would keep the cause to itself.
                return render(request, "400.html", {"exception": error}, status=400)

    return guarded
