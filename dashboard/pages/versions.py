"""A tenant's versions, each as what it changed, and the way back to any of them."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_safe

from dashboard.access import EDIT, actor_of
from dashboard.pages.review import Review, reason_in, replay_context
from dashboard.pages.shell import page_of, render_page
from dashboard.wording import LEVERS
from levers.core.changes import changes_between
from levers.core.composition import Composition
from levers.core.fields import ENFORCING_MODES
from levers.core.validation import CompositionError
from levers.models import Tenant, Version
from levers.publishing import as_restored, restore
from telemetry.tasks import preview_now_or_soon, refresh_evidence

VERSIONS_PER_PAGE = 20


@require_safe
def versions(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    rows = tenant.versions.order_by("-number")
    page = page_of(request, rows, tenant.live.number, VERSIONS_PER_PAGE)
    shown = list(page)
    oldest = rows.filter(number=shown[-1].number - 1).first()
    earlier = [row.document for row in shown[1:]]
    earlier.append(oldest.document if oldest else Composition(slug=tenant.slug).document())
    diffs = [
        (row, list(changes_between(before, row.document)))
        for row, before in zip(shown, earlier, strict=True)
    ]
    return render_page(request, "versions", tenant, page=page, diffs=diffs)


@require_http_methods(["GET", "HEAD", "POST"])
def version(request: HttpRequest, tenant: Tenant, number: int) -> HttpResponse:
    shown = get_object_or_404(tenant.versions, number=number)
    if request.method == "POST":
        actor_of(request).require(tenant, EDIT)
    try:
        restored = as_restored(tenant, shown, actor_of(request))
    except (CompositionError, PermissionDenied) as error:
        messages.warning(request, f"There is no way back to version {number}. {error}")
        return redirect("versions", tenant.slug)
    review = Review.of(tenant, restored, actor_of(request), was_published=True)
    if request.method == "POST":
        return _roll_back(request, tenant, shown, restored, review)
    return render_page(
        request,
        "version",
        tenant,
        version=shown,
        changes=list(changes_between(tenant.live.document, restored.document())),
        inherited=list(changes_between(shown.document, restored.document())),
        review=review,
        replay=review.replay or replay_context(preview_now_or_soon(tenant, restored)),
    )


def _roll_back(
    request: HttpRequest, tenant: Tenant, shown: Version, restored: Composition, review: Review
) -> HttpResponse:
    """One click, unless it goes against a verdict, enforces, erases data or cannot undo it all."""
    form, live = request.POST, tenant.live.composition
    modes = {name: getattr(restored, name) for name in LEVERS}
    switched = {name: mode for name, mode in modes.items() if mode != getattr(live, name)}
    erases = restored.kept_shorter_than(live)
    enforces = not ENFORCING_MODES.isdisjoint(switched.values())
    enforces |= bool(restored.enforced_capabilities.keys() - live.enforced_capabilities)
    is_whole = restored == shown.composition and restored.extends == live.extends
    is_plain = is_whole and not (review.objections or erases or enforces)
    try:
        if form.get("base") != str(tenant.live.number):
            raise CompositionError("Someone has published since. Look at their version first.")
        if not is_plain and not ("reviewed" in form and review.is_passed_by(form)):
            raise CompositionError("Read this first, and give a reason if it asks for one.")
        published = restore(tenant, shown, actor_of(request), reason_in(form))
    except (CompositionError, PermissionDenied) as error:
        messages.warning(request, f"Nothing was published. {error}")
        return redirect("version", tenant.slug, shown.number)
    also = "".join(f" {LEVERS[name].label} is back on {mode}." for name, mode in switched.items())
    messages.success(request, f"Version {published.number} is live: rolled back.{also}")
    refresh_evidence(tenant)
    return redirect("versions", tenant.slug)
