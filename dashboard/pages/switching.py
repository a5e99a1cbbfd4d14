"""Switches one lever of a tenant, for every conversation or by a guarded rollout."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from dashboard.access import actor_of
from dashboard.pages.review import Review, reason_in
from dashboard.pages.shell import render_page, way_back
from dashboard.verdicts import ROUTING, objections_to_routing
from dashboard.wording import LEVERS
from levers.actors import Actor
from levers.core.validation import CompositionError
from levers.models import Rollout, Tenant
from levers.publishing import switch
from telemetry import rollouts


@require_POST
def switch_mode(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    form, actor = request.POST, actor_of(request)
    setting, mode = form.get("setting", ""), form.get("mode", "")
    if setting not in LEVERS or mode not in LEVERS[setting].effects:
        raise BadRequest("The form names no lever, or no mode of that lever.")
    lever = LEVERS[setting]
    try:
        review = review_of_switch(tenant, setting, mode, actor) if mode != "off" else None
        if review and not review.is_passed_by(form):
            return _ask(request, tenant, review, f"Switch {lever.label.lower()} to {mode}?")
        version = switch(tenant, actor, reason_in(form), **{setting: mode})
    except CompositionError as error:
        messages.error(request, f"Nothing was switched. {error}")
    else:
        now = f"{lever.label} for {tenant} is set to {mode} (version {version.number})."
        messages.success(request, f"{now} {lever.effects[mode]}")
    return redirect(way_back(request))


@require_POST
def steer_rollout(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    form, actor = request.POST, actor_of(request)
    try:
        match form.get("step"):
            case "start":
                if not (review := _review_of_enforcing(tenant)).is_passed_by(form):
                    return _ask(request, tenant, review, "Start a guarded rollout?")
                rollouts.start(tenant, actor, reason_in(form), needs_approval="approve" in form)
            case "advance":
                if not (review := _review_of_enforcing(tenant)).is_passed_by(form):
                    return _ask(request, tenant, review, "Go to the next stage?")
                rollouts.advance(tenant, actor, float(form.get("share", "")), reason_in(form))
            case "roll back":
                rollouts.roll_back(tenant, actor, f"{actor.name} rolled it back.")
            case _:
                raise ValueError
    except CompositionError as error:
        messages.error(request, str(error))
    except ValueError:
        raise BadRequest("The form names no step of a rollout.") from None
    return redirect(way_back(request))


def review_of_switch(tenant: Tenant, setting: str, mode: str, actor: Actor) -> Review:
    if (setting, mode) == (ROUTING, "enforce") and Rollout.running(tenant=tenant).exists():
        return _review_of_enforcing(tenant, "This ends the guarded rollout and its holdout.")
    return Review.of(tenant, tenant.live.composition.changed(**{setting: mode}), actor)


def _review_of_enforcing(tenant: Tenant, *advice: str) -> Review:
    return Review(list(advice), objections_to_routing(tenant), None)


def _ask(request: HttpRequest, tenant: Tenant, review: Review, question: str) -> HttpResponse:
    again = ("setting", "mode", "step", "share", "approve", "next")
    context: dict[str, Any] = {"question": question, "review": review, "back": way_back(request)}
    context["fields"] = {name: request.POST[name] for name in again if name in request.POST}
    return render_page(request, "confirm", tenant, **context)
