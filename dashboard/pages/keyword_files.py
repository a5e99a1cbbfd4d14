"""A keyword map to and from a spreadsheet."""

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_safe

from dashboard.access import actor_of, signed_in
from dashboard.downloads import download
from dashboard.forms import LimitedFileField
from dashboard.pages.shell import render_page
from levers.core.keyword_files import MAX_BYTES, read_keyword_file, write_csv, write_xlsx
from levers.core.validation import CompositionError
from levers.models import Draft, Tenant
from levers.publishing import save_draft

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class KeywordFileForm(forms.Form):
    file = LimitedFileField(MAX_BYTES, label="CSV or XLSX file")


@require_safe
def export_keywords(request: HttpRequest, tenant: Tenant, kind: str) -> HttpResponse:
    name, live = f"{tenant.slug}-keywords.{kind}", tenant.live.composition
    if kind == "xlsx":
        return download(name, _XLSX, write_xlsx(live))
    if kind == "csv":
        return download(name, "text/csv; charset=utf-8", write_csv(live, bom=True))
    raise Http404


def draft_from_file(
    request: HttpRequest, tenant: Tenant, content: bytes
) -> tuple[Draft, list[str]]:
    """The person's draft, with the file as its keyword map, and notes on what was left out."""
    file, user = read_keyword_file(content), signed_in(request)
    draft = tenant.drafts.filter(owner=user).first()
    edited = file.applied_to((draft or tenant.live).composition)
    base = draft.base if draft else tenant.live
    return save_draft(tenant, user, actor_of(request), edited, base), file.notes


@require_http_methods(["GET", "HEAD", "POST"])
def import_keywords(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    form = (
        KeywordFileForm(request.POST, request.FILES)
        if request.method == "POST"
        else KeywordFileForm()
    )
    if form.is_valid():
        try:
            draft, notes = draft_from_file(request, tenant, form.cleaned_data["file"].read())
        except CompositionError as error:
            form.add_error("file", forms.ValidationError(list(error.problems)))
        else:
            _say_what_became_of_it(request, draft, notes)
            return redirect("keywords", tenant.slug)
    status = 422 if form.errors else 200
    return render_page(request, "keyword_import", tenant, form=form, status=status)


def _say_what_became_of_it(request: HttpRequest, draft: Draft, notes: list[str]) -> None:
    if draft.composition == draft.tenant.live.composition:
        draft.delete()
        messages.success(request, "The file has the same keywords as the live map.")
    else:
        messages.success(request, "The file is now your draft. Read its changes, then publish it.")
    for note in notes:
        messages.warning(request, note)
