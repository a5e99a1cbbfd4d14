"""The settings of a composition that have no page of their own, and deleting a tenant."""

import json
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from dashboard.access import actor_of, signed_in
from dashboard.pages.editing import editor_view, posted_rows
from dashboard.wording import BY_FORMAT, DELIVERIES, RETENTION
from levers.actors import Actor
from levers.core.changes import ConflictError
from levers.core.composition import Composition
from levers.core.inheritance import overridden, overrides_of, resolve, without
from levers.core.validation import CompositionError
from levers.drafts import add_to_draft
from levers.models import Tenant
from levers.publishing import publish
from levers.references import base_named, providers_open_to, read_composition
from levers.tenants import delete_tenant, descendant_ids, get_tenant

_TEXTS = (
    "name",
    "extends",
    "default_provider",
    "tool_delivery",
    "recall_target",
    "text_retention_days",
)


@dataclass(frozen=True)
class SettingsForm:
    settings: dict[str, Any]
    routes: list[dict[str, str]]
    actor: Actor | None = None

    @classmethod
    def of(cls, composition: Composition) -> "SettingsForm":
        routes = [{"prefix": key, "provider": name} for key, name in composition.routes.items()]
        return cls({name: getattr(composition, name) for name in _TEXTS}, routes)

    @classmethod
    def posted(cls, form: QueryDict, actor: Actor) -> "SettingsForm":
        routes = [row for row in posted_rows(form, "route", "prefix", "provider") if row["prefix"]]
        settings = {name: form.get(name, "").strip() or None for name in _TEXTS}
        return cls(settings, routes, actor)

    def applied_to(self, composition: Composition) -> Composition:
        routes = {row["prefix"].strip(): row["provider"] for row in self.routes}
        if len(routes) < len(self.routes):
            raise CompositionError("routes: give each model prefix once")
        if self.settings["text_retention_days"] is None:
            raise CompositionError("text_retention_days: give a number of days")
        edited = composition.changed(routes=routes, **self.settings)
        if self.actor and edited.extends not in (None, composition.extends):
            return _following_anew(edited, self.actor)
        return edited

    def context(self, tenant: Tenant, actor: Actor) -> dict[str, object]:
        paths = overridden(tenant.live.overrides or {})
        followers = actor.tenants().filter(extends=tenant)
        return {
            "form": self,
            "routes": [*self.routes, {}],
            "providers": providers_open_to(actor, tenant),
            "bases": _possible_bases(tenant, actor),
            "overrides": [(json.dumps(path), path) for path in paths],
            "followers": followers[:20],
            "more_followers": max(0, followers.count() - 20),
            "words": {"by_format": BY_FORMAT, "retention": RETENTION, "deliveries": DELIVERIES},
        }


def _following_anew(edited: Composition, actor: Actor) -> Composition:
    """It keeps what it had set for itself, and the new base gives the rest."""
    tenant = get_tenant(edited.slug)
    base = base_named(edited.extends, actor, tenant).live.document
    defaults = Composition(slug=tenant.slug).document()
    own = overrides_of(
        tenant.extends.live.document if tenant.extends else defaults, edited.document(), {}, {}
    )
    return Composition.parse(resolve(base, own))


def _possible_bases(tenant: Tenant, actor: Actor) -> list[tuple[str, str]]:
    if actor.is_administrator:
        others = Tenant.objects.exclude(pk__in=[tenant.pk, *descendant_ids(tenant)])
        return list(others.values_list("slug", "name"))
    return [(slug, slug)] if (slug := tenant.live.composition.extends) else []


settings = editor_view(SettingsForm, "settings")


@require_POST
def follow_again(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    """Gives up one override: at once if that changes nothing today, and otherwise in a draft."""
    live, actor = tenant.live, actor_of(request)
    paths = {json.dumps(path): path for path in overridden(live.overrides or {})}
    if tenant.extends is None or not (path := paths.get(request.POST.get("path", ""))):
        return redirect("settings", tenant.slug)
    try:
        rest = without(live.as_written, path)
        edited = read_composition(rest, actor, tenant)
        if edited == live.composition:
            publish(tenant, edited, actor, live, stated=rest)
            messages.success(request, "It follows its base again.")
        else:
            add_to_draft(tenant, signed_in(request), actor, edited)
    except (CompositionError, PermissionDenied) as error:
        messages.error(request, f"Nothing was changed. {error}")
    return redirect("settings", tenant.slug)


@require_POST
def delete(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    try:
        if request.POST.get("confirm", "").strip() != tenant.slug:
            raise ConflictError(f"Type {tenant.slug} to confirm.")
        delete_tenant(tenant, actor_of(request))
    except ConflictError as error:
        messages.error(request, f"Nothing was deleted. {error}")
        return redirect("settings", tenant.slug)
    messages.success(request, f"{tenant} has been deleted.")
    return redirect("overview")
