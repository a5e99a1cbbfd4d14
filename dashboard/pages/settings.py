"""The settings of a composition that have no page of their own, and deleting a tenant."""

import json
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from dashboard.access import actor_of, administrator
from dashboard.pages.editing import editor_view, posted_rows
from dashboard.wording import BY_FORMAT, DELIVERIES, RETENTION
from levers.actors import Actor
from levers.core.changes import ConflictError
from levers.core.composition import RETAINED, Composition
from levers.core.inheritance import overridden
from levers.core.validation import CompositionError
from levers.models import Tenant
from levers.references import providers_open_to, take_back_grants, unused_grants
from levers.tenants import descendant_ids
from runtime.tasks import erase_now_or_soon
from telemetry.models import Erasure

_TEXTS = ("name", "default_provider", "tool_delivery", "recall_target", *RETAINED)


@dataclass(frozen=True)
class SettingsForm:
    settings: dict[str, Any]
    routes: list[dict[str, str]]

    @classmethod
    def of(cls, composition: Composition) -> "SettingsForm":
        routes = [{"prefix": key, "provider": name} for key, name in composition.routes.items()]
        return cls({name: getattr(composition, name) for name in _TEXTS}, routes)

    @classmethod
    def posted(cls, form: QueryDict) -> "SettingsForm":
        routes = [row for row in posted_rows(form, "route", "prefix", "provider") if row["prefix"]]
        settings = {name: form.get(name, "").strip() or None for name in _TEXTS}
        return cls(settings, routes)

    def applied_to(self, composition: Composition) -> Composition:
        routes = {row["prefix"].strip(): row["provider"] for row in self.routes}
        if len(routes) < len(self.routes):
            raise CompositionError("routes: give each model prefix once")
        for name in RETAINED:
            if self.settings[name] is None and name != "row_retention_days":
                raise CompositionError(f"{name}: give a number of days")
        return composition.changed(routes=routes, **self.settings)

    def context(self, tenant: Tenant, actor: Actor) -> dict[str, object]:
        paths = overridden(tenant.live.overrides or {})
        followers = actor.tenants().filter(extends=tenant)
        return {
            "form": self,
            "routes": [*self.routes, {}],
            "providers": providers_open_to(actor, tenant),
            "bases": _possible_bases(tenant) if actor.is_administrator else [],
            "unused_grants": unused_grants(tenant) if actor.is_administrator else [],
            "overrides": [(json.dumps(path), path) for path in paths],
            "followers": followers[:20],
            "more_followers": max(0, followers.count() - 20),
            "words": {"by_format": BY_FORMAT, "retention": RETENTION, "deliveries": DELIVERIES},
        }


def _possible_bases(tenant: Tenant) -> list[tuple[str, str]]:
    others = Tenant.objects.exclude(pk__in=[tenant.pk, *descendant_ids(tenant)])
    return list(others.values_list("slug", "name"))


settings = editor_view(SettingsForm, "settings")


@require_POST
def take_back(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    take_back_grants(tenant, administrator(request))
    messages.success(request, "Its editors can now choose only what it uses, or is built in.")
    return redirect("settings", tenant.slug)


@require_POST
def delete(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    try:
        if request.POST.get("confirm", "").strip() != tenant.slug:
            raise ConflictError(f"Type {tenant.slug} to confirm.")
        unfinished = erase_now_or_soon(tenant, Erasure.Kind.TENANT, "", actor_of(request))
    except ConflictError as error:
        messages.error(request, f"Nothing was deleted. {error}")
        return redirect("settings", tenant.slug)
    if unfinished:
        messages.success(
            request, f"{tenant} is being deleted, and leaves this list when that ends."
        )
    else:
        messages.success(request, f"{tenant} has been deleted.")
    return redirect("overview")
