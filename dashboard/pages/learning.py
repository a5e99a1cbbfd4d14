"""Starts learning, shows how far it has got, and takes its result into a draft."""

from collections.abc import Callable
from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from dashboard.access import actor_of, signed_in
from dashboard.forms import ScopeFileForm
from levers.catalogue import suggestions_for
from levers.core.composition import Composition
from levers.core.validation import CompositionError
from levers.drafts import edit_draft, working_composition
from levers.models import Tenant
from telemetry.learning import runs
from telemetry.models import Learning
from telemetry.tasks import learn_soon

PAGES: dict[str, str] = {runs.KEYWORDS: "learn", runs.SCOPE: "learn-scope"}


@require_POST
def start_keywords(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    owner, semantic = signed_in(request), "semantic" in request.POST
    _start(request, tenant, partial(runs.start_keywords, tenant, owner, None, semantic=semantic))
    return redirect("learn", tenant.slug)


@require_POST
def start_scope(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    form = ScopeFileForm(request.POST, request.FILES)
    if form.is_valid():
        lines = form.cleaned_data["examples"]
        _start(request, tenant, partial(runs.start_scope, tenant, signed_in(request), lines))
    else:
        messages.error(
            request, " ".join(["Nothing was learned.", *map(str, form["examples"].errors)])
        )
    return redirect("learn-scope", tenant.slug)


def _start(request: HttpRequest, tenant: Tenant, start: Callable[[], Learning]) -> None:
    try:
        learn_soon(tenant, actor_of(request), start)
    except CompositionError as error:
        messages.error(request, str(error))


@require_safe
def progress(request: HttpRequest, tenant: Tenant, learning_id: int) -> HttpResponse:
    learning = get_object_or_404(runs.summaries(tenant), pk=learning_id)
    return render(request, "dashboard/learning.html", {"tenant": tenant, "learning": learning})


@require_POST
def take(request: HttpRequest, tenant: Tenant, learning_id: int) -> HttpResponse:
    learning = get_object_or_404(runs.with_maps(tenant), pk=learning_id)
    try:
        runs.add_to_draft(learning, signed_in(request), actor_of(request))
    except CompositionError as error:
        messages.error(request, str(error))
    return redirect(PAGES[learning.setting], tenant.slug)


@require_POST
def suggest(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    owner = signed_in(request)
    found = suggestions_for(tenant, working_composition(tenant, owner))

    def with_suggestions(own: Composition) -> Composition:
        return own.changed(tool_trigger_keywords=own.tool_trigger_keywords | found)

    if found:
        edit_draft(tenant, owner, actor_of(request), with_suggestions)
        advice = "They come from names and descriptions alone, so observe before you enforce."
        messages.success(request, f"Suggested keywords are in your draft. {advice}")
    else:
        messages.warning(
            request, "No tool of the catalogue lacks keywords that could be suggested."
        )
    return redirect("keywords", tenant.slug)
