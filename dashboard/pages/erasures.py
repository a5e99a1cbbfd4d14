"""Erases a conversation, an end user or all data, after showing what would go."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from dashboard.access import actor_of
from dashboard.erased import listed, what_stays
from dashboard.pages.shell import render_page
from levers.core.validation import CompositionError
from levers.models import Tenant
from runtime.erasure import LONGEST_ID, Kind, preview, subject_of
from runtime.tasks import erase_now_or_soon

SHOWN = 20


class ErasureForm(forms.Form):
    kind = forms.ChoiceField(
        label="What to erase",
        choices=[(one, one.label) for one in (Kind.END_USER, Kind.CONVERSATION, Kind.ALL)],
    )
    subject = forms.CharField(
        label="Its id",
        required=False,
        max_length=LONGEST_ID,
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text="An end user's is what your agent sends as user, safety_identifier, "
        "metadata.user_id or end_user. A conversation's is on its page. All data needs none.",
    )


@require_http_methods(["GET", "HEAD", "POST"])
def erasures(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    """An id is only ever posted, so that no URL or log holds it."""
    form = ErasureForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return _confirm_or_erase(request, tenant, **form.cleaned_data)
        except CompositionError as error:
            form.add_error("subject", str(error))
    latest = tenant.erasures.order_by("-pk")[:SHOWN]
    return render_page(
        request,
        "erasures",
        tenant,
        status=422 if form.errors else 200,
        form=form,
        rows=[(erasure, listed(erasure.erased), what_stays(erasure)) for erasure in latest],
        is_running=any(erasure.finished_at is None for erasure in latest),
    )


def _confirm_or_erase(
    request: HttpRequest, tenant: Tenant, kind: str, subject: str
) -> HttpResponse:
    if kind == Kind.ALL and subject:
        raise CompositionError("Leave this empty to erase all data, or choose whose id it is.")
    subject, typed = subject_of(tenant, kind, subject), request.POST.get("confirm")
    if typed is not None and typed.strip() == tenant.slug:
        erase_now_or_soon(tenant, kind, subject, actor_of(request))
        return redirect("erasures", tenant.slug)
    return render_page(
        request,
        "erasure",
        tenant,
        kind=kind,
        subject=subject,
        found=listed(preview(tenant, kind, subject)),
        is_mistyped=typed is not None,
    )
