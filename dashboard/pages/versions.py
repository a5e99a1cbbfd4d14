"""One version beside the live one: its differences, its replay, and the way back to it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods

from dashboard.access import EDIT, require
from dashboard.pages.review import Review, reason_in, replay_context
from dashboard.pages.shell import render_page, tenant_or_404
from levers.core.changes import describe_changes
from levers.core.validation import CompositionError
from levers.publishing import publish
from telemetry.tasks import preview_now_or_soon, refresh_evidence


@require_http_methods(["GET", "HEAD", "POST"])
def version(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    tenant = tenant_or_404(slug)
    shown, live = get_object_or_404(tenant.versions, number=number), tenant.live
    review = Review.of(tenant, shown.composition)
    if request.method == "POST":
        user = require(request, EDIT)
        try:
            if request.POST.get("base") != str(live.number) or not review.is_passed_by(
                request.POST
            ):
                raise CompositionError("Read the page as it now is, and give a reason if it asks.")
            reason = reason_in(request.POST) or f"Back to version {number}."
            published = publish(tenant, shown.composition, user.username, live, reason)
        except CompositionError as error:
            messages.error(request, f"Nothing was published. {error}")
            return redirect("version", slug, number)
        messages.success(request, f"Version {published.number} is live, as version {number} was.")
        refresh_evidence(tenant)
        return redirect("routing", slug)
    return render_page(
        request,
        "version",
        tenant.name,
        tenant=tenant,
        version=shown,
        changes=list(describe_changes(live.composition.document(), shown.composition.document())),
        review=review,
        replay=review.replay or replay_context(preview_now_or_soon(tenant, shown.composition)),
    )
