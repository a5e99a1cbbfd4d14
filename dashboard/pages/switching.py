"""Switches one lever of a tenant."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from dashboard.access import signed_in
from dashboard.pages.editing import new_advice
from dashboard.pages.shell import render_page, tenant_or_404
from dashboard.wording import LEVERS
from levers.core.validation import CompositionError
from levers.publishing import switch


@require_POST
def switch_mode(request: HttpRequest, slug: str) -> HttpResponse:
    tenant, form = tenant_or_404(slug), request.POST
    setting, mode, back = form.get("setting", ""), form.get("mode", ""), form.get("next", "")
    if setting not in LEVERS or mode not in LEVERS[setting].effects:
        return HttpResponseBadRequest("The form names no lever, or no mode of that lever.")
    lever = LEVERS[setting]
    if not (back.startswith("/") and url_has_allowed_host_and_scheme(back, allowed_hosts=None)):
        back = "/"
    try:
        advice = new_advice(tenant, tenant.live.composition.changed(**{setting: mode}))
        if advice and mode != "off" and "confirmed" not in form:
            asked: dict[str, Any] = {"setting": setting, "mode": mode, "lever": lever, "back": back}
            return render_page(
                request, "confirm", tenant.name, tenant=tenant, advice=advice, **asked
            )
        version = switch(tenant, signed_in(request).username, **{setting: mode})
    except CompositionError as error:
        messages.error(request, f"Nothing was switched. {error}")
    else:
        now = f"{lever.label} for {tenant} is now on {mode} (version {version.number})."
        messages.success(request, f"{now} {lever.effects[mode]}")
    return redirect(back)
