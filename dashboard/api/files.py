"""Keyword files, and uploads of past conversations."""

from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, File, Router, Schema, Status, UploadedFile

from dashboard.access import EDIT, actor_of, signed_in, tenant_for
from dashboard.api.inputs import check
from dashboard.downloads import keyword_download
from dashboard.forms import ImportForm, KeywordFileForm
from levers.core.changes import describe_changes
from levers.core.keyword_files import read_keyword_file
from levers.drafts import add_keywords_to_draft
from telemetry.models import Upload

router = Router()


class PreviewOut(Schema):
    changes: list[str]
    notes: list[str] = Field(description="What was left out of the file, or should be checked.")


class UploadOut(Schema):
    id: int
    done: int
    total: int
    result: dict[str, Any] | None = Field(description="Null while the import is running.")


@router.get("/tenants/{slug}/keywords/file")
def get_keyword_file(
    request: HttpRequest, slug: str, kind: Literal["csv", "xlsx"] = "csv"
) -> HttpResponse:
    return keyword_download(tenant_for(request, slug), kind)


@router.post("/tenants/{slug}/keywords/file", response=PreviewOut)
def import_keyword_file(request: HttpRequest, slug: str, file: File[UploadedFile]) -> PreviewOut:
    """Its changes to the live map go into your draft, which you can then publish."""
    tenant = tenant_for(request, slug, EDIT)
    check(KeywordFileForm(files=request.FILES))
    table = read_keyword_file(file.read())
    draft = add_keywords_to_draft(tenant, signed_in(request), actor_of(request), table)
    return PreviewOut(
        changes=list(describe_changes(draft.base.document, draft.document)), notes=table.notes
    )


@router.post("/tenants/{slug}/imports", response={202: UploadOut})
def start_import(
    request: HttpRequest,
    slug: str,
    conversations: File[UploadedFile],
    tools: File[UploadedFile | None] = None,
) -> Status[Upload]:
    tenant = tenant_for(request, slug, EDIT)
    check(form := ImportForm(files=request.FILES))
    return Status(202, form.start(tenant))


@router.get("/tenants/{slug}/imports/{import_id}", response=UploadOut)
def get_import(request: HttpRequest, slug: str, import_id: int) -> Upload:
    return get_object_or_404(tenant_for(request, slug, EDIT).uploads, pk=import_id)
