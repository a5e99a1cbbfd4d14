"""Switches one lever of several tenants."""

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from dashboard.access import EDIT, actor_of
from dashboard.pages.overview import all_lines, matching
from dashboard.pages.review import reason_in
from dashboard.pages.shell import render_page, way_back
from dashboard.pages.switching import review_of_switch
from dashboard.wording import LEVERS
from levers.actors import Actor
from levers.core.fields import ENFORCING_MODES
from levers.core.validation import CompositionError
from levers.models import Tenant
from levers.publishing import switch

MOST_ENFORCED = 100  # Each one's evidence is read first.


@require_POST
def switch_several(request: HttpRequest) -> HttpResponse:
    form, actor = request.POST, actor_of(request)
    setting, _, mode = form.get("change", "").partition(":")
    if setting not in LEVERS or mode not in LEVERS[setting].effects:
        raise BadRequest("Choose a lever and a mode.")
    slugs = {slug.replace("\0", "") for slug in form.getlist("tenants")}
    if "all" in form:
        slugs = {line.slug for line in matching(request, all_lines(request))}
    chosen = actor.tenants(EDIT).filter(slug__in=slugs).select_related("live_version")
    tenants = [tenant for tenant in chosen if tenant.live.document[setting] != mode]
    is_enforcing = mode in ENFORCING_MODES
    if not tenants or (is_enforcing and len(tenants) > MOST_ENFORCED):
        why = f"Enforce at most {MOST_ENFORCED} at once." if tenants else "Tick a tenant to change."
        messages.warning(request, f"Nothing was switched. {why}")
        return redirect(way_back(request))
    doubts = {t: _doubts(t, setting, mode, actor) if is_enforcing else [] for t in tenants}
    lacks_reason = any(doubts.values()) and not reason_in(form)
    if "confirmed" in form and not lacks_reason:
        _switch_all(request, tenants, setting, mode)
        return redirect(way_back(request))
    return render_page(
        request,
        "confirm_several",
        f"Switch {LEVERS[setting].label.lower()} to {mode}?",
        change=form["change"],
        effect=LEVERS[setting].effects[mode],
        doubts=doubts,
        has_doubts=any(doubts.values()),
        lacks_reason="confirmed" in form,
        back=way_back(request),
    )


def _doubts(tenant: Tenant, setting: str, mode: str, actor: Actor) -> list[str]:
    try:
        review = review_of_switch(tenant, setting, mode, actor)
    except CompositionError as error:
        return list(error.problems)
    return [*review.objections, *review.advice]


def _switch_all(request: HttpRequest, tenants: list[Tenant], setting: str, mode: str) -> None:
    """One at a time, so that a tenant that cannot be switched holds up no other."""
    switched = 0
    for tenant in tenants:
        try:
            switch(tenant, actor_of(request), reason_in(request.POST), **{setting: mode})
            switched += 1
        except CompositionError as error:
            messages.error(request, f"{tenant} was not switched. {error}")
    now = f"{LEVERS[setting].label} is set to {mode}. Tenants switched: {switched:,}."
    messages.success(request, now)
