"""Changes what a tenant inherits. It takes no draft, which would go stale as the base moves on."""

import json
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from dashboard.access import actor_of, administrator
from dashboard.pages.review import Review, reason_in
from dashboard.pages.shell import render_page
from levers.core.changes import Document, changes_between
from levers.core.composition import Composition
from levers.core.inheritance import overridden, overrides_of, without
from levers.core.validation import CompositionError
from levers.models import Tenant
from levers.publishing import publish
from levers.references import read_composition
from telemetry.tasks import refresh_evidence


@require_POST
def follow(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    """Either gives up the override at `path`, or starts or stops following as `extends` says."""
    form, actor, live = request.POST, actor_of(request), tenant.live
    try:
        if "path" in form:
            stated = _given_up(tenant, form["path"])
        else:
            administrator(request)
            stated = _following(tenant, form.get("extends", ""))
        edited = read_composition(stated, actor, tenant)
        changes, review = (
            list(changes_between(live.document, edited.document())),
            Review.of(tenant, edited, actor),
        )
        if changes and not ("reviewed" in form and review.is_passed_by(form)):
            fields = {name: form[name] for name in ("path", "extends") if name in form}
            context: dict[str, Any] = {
                "changes": changes,
                "review": review,
                "replay": review.replay,
                "fields": fields,
            }
            back = reverse("settings", args=[tenant.slug])
            return render_page(
                request, "confirm", tenant, question="Publish this change?", back=back, **context
            )
        version = publish(tenant, edited, actor, live, reason_in(form), stated=stated)
    except CompositionError as error:
        messages.error(request, f"Nothing was changed. {error}")
    else:
        messages.success(request, f"Version {version.number} is live.")
        refresh_evidence(tenant)
    return redirect("settings", tenant.slug)


def _given_up(tenant: Tenant, chosen: str) -> Document:
    for path in overridden(tenant.live.overrides or {}):
        if json.dumps(path) == chosen:
            return without(tenant.live.as_written, path)
    raise CompositionError("That setting already follows its base.")


def _following(tenant: Tenant, base: str) -> Document:
    """It keeps what it had set for itself, and the new base gives the rest."""
    live = tenant.live
    if not base:
        return {**live.document, "extends": None}
    defaults = Composition(slug=tenant.slug).document()
    own = live.overrides or overrides_of(defaults, live.document, {}, {})
    return {**own, "extends": base}
