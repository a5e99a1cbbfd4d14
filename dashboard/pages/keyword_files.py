"""A keyword map to and from a spreadsheet."""

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_safe

from dashboard.access import actor_of, signed_in
from dashboard.downloads import keyword_download
from dashboard.forms import KeywordFileForm
from dashboard.pages.shell import render_page
from levers.core.keyword_files import KeywordFile, read_keyword_file
from levers.core.validation import CompositionError
from levers.drafts import add_keywords_to_draft
from levers.models import Tenant


@require_safe
def export_keywords(request: HttpRequest, tenant: Tenant, kind: str) -> HttpResponse:
    if kind not in ("csv", "xlsx"):
        raise Http404
    return keyword_download(tenant, kind)


@require_http_methods(["GET", "HEAD", "POST"])
def import_keywords(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    form = (
        KeywordFileForm(request.POST, request.FILES)
        if request.method == "POST"
        else KeywordFileForm()
    )
    if form.is_valid():
        try:
            file = read_keyword_file(form.cleaned_data["file"].read())
            _take(request, tenant, file)
        except CompositionError as error:
            form.add_error("file", forms.ValidationError(list(error.problems)))
        else:
            return redirect("keywords", tenant.slug)
    status = 422 if form.errors else 200
    return render_page(request, "keyword_import", tenant, form=form, status=status)


def _take(request: HttpRequest, tenant: Tenant, file: KeywordFile) -> None:
    if file.applied_to(tenant.live.composition) == tenant.live.composition:
        messages.success(request, "The file has the same keywords as the live map.")
    else:
        add_keywords_to_draft(tenant, signed_in(request), actor_of(request), file)
        messages.success(request, "The file's changes are in your draft. Read them, then publish.")
    for note in file.notes:
        messages.warning(request, note)
