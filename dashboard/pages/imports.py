"""Uploads past conversations as evidence."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from dashboard.forms import LimitedFileField, ToolsField
from dashboard.pages.shell import render_page
from levers.models import Tenant
from telemetry import uploads
from telemetry.models import Upload
from telemetry.tasks import import_upload


class ImportForm(forms.Form):
    conversations = LimitedFileField(
        uploads.MAX_BYTES,
        help_text="JSON Lines or a JSON array, with OpenAI- or Anthropic-shaped messages.",
    )
    tools = ToolsField(
        label="Tools (optional)",
        required=False,
        help_text="The JSON array that the model was offered. Without it, the catalogue is used.",
    )

    def start(self, tenant: Tenant) -> Upload:
        file = self.cleaned_data["conversations"]
        upload = uploads.accept(tenant, file.name, file, self.cleaned_data["tools"])
        import_upload.delay(upload.pk)
        return upload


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
