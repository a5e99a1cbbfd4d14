"""Uploads past conversations as evidence."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from dashboard.forms import ImportForm
from dashboard.pages.shell import render_page
from levers.models import Tenant


@require_http_methods(["GET", "HEAD", "POST"])
def import_conversations(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    if form.is_valid():
        form.start(tenant)
        return redirect("import", tenant.slug)
    latest = list(tenant.uploads.defer("tools").order_by("-pk")[:5])
    return render_page(
        request,
        "import",
        tenant,
        status=422 if form.errors else 200,
        form=form,
        uploads=latest,
        is_running=any(upload.result is None for upload in latest),
    )
