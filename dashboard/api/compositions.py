"""Tenants, their versions and drafts, keyword maps and catalogues."""

from datetime import datetime
from typing import Any

import ninja
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from dashboard.access import EDIT, OWN, actor_of, administrator, signed_in, tenant_for
from dashboard.api.inputs import Body, Document
from levers import drafts, publishing
from levers.catalogue import add_all_tools, advice_on, read_catalogue
from levers.core.composition import Composition
from levers.core.fields import ForceMode, Identifier, Mode
from levers.models import CatalogueTool, Draft, Tenant, Version
from levers.references import read_composition
from runtime.tasks import erase_now_or_soon
from telemetry.models import Erasure
from telemetry.tasks import refresh_evidence

router = Router()

# It is checked only once `extends` has filled it in, so the schema is given by hand.
Written = ninja.Body[Document]
_SCHEMA = {"schema": {"$ref": "#/components/schemas/Composition"}}
_TAKES_COMPOSITION = {"requestBody": {"content": {"application/json": _SCHEMA}}}


class TenantOut(Schema):
    slug: str
    name: str
    version: int = Field(validation_alias="live.number")
    tool_routing_mode: Mode = Field(validation_alias="routing_mode")


class VersionSummary(Schema):
    number: int
    author: str
    reason: str
    published_at: datetime
    changes: list[str]


class Advised(Schema):
    composition: dict[str, Any] = Field(description="As a file has it, and as PUT takes it.")
    resolved: Composition = Field(description="With all that it inherits through `extends`.")
    warnings: list[str] = Field(description="What the composition will fail to do.")

    @staticmethod
    def resolve_composition(row: Version | Draft) -> dict[str, Any]:
        return drafts.as_written(row) if isinstance(row, Draft) else row.as_written

    @staticmethod
    def resolve_resolved(row: Version | Draft) -> Composition:
        return row.composition

    @staticmethod
    def resolve_warnings(row: Version | Draft) -> list[str]:
        return advice_on(row.tenant_id, row.composition)


class VersionOut(Advised, VersionSummary):
    pass


class DraftOut(Advised):
    base_version: int = Field(validation_alias="base.number")
    saved_at: datetime


class ModesIn(Body):
    reason: Identifier = Field("", description="For the audit log.")
    procedural_force_tool_choice: ForceMode | None = None
    tool_routing_mode: Mode | None = None
    intent_filter_mode: Mode | None = None
    scope_filter_mode: Mode | None = None


class ToolOut(Schema):
    name: str
    description: str
    parameters: Any
    tokens: int
    last_seen_at: datetime


class ToolsIn(Body):
    tools: list[dict[str, Any]]


class KeywordsIn(Body):
    tool_trigger_keywords: dict[str, list[str]]


def _version(tenant: Tenant, number: int | None) -> Version:
    return tenant.live if number is None else get_object_or_404(tenant.versions, number=number)


@router.get("/tenants", response=list[TenantOut])
@paginate
def list_tenants(request: HttpRequest) -> QuerySet[Tenant]:
    return (
        actor_of(request).tenants().select_related("live_version").defer("live_version__document")
    )


@router.post("/tenants", response={201: VersionOut}, openapi_extra=_TAKES_COMPOSITION)
def create_tenant(request: HttpRequest, written: Written) -> Status[Version]:
    composition = read_composition(written, administrator(request), None)
    return Status(201, publishing.create_tenant(composition, actor_of(request), written).live)


@router.get("/tenants/{slug}", response=VersionOut)
def get_live_version(request: HttpRequest, slug: str) -> Version:
    return tenant_for(request, slug).live


@router.put("/tenants/{slug}", response=VersionOut, openapi_extra=_TAKES_COMPOSITION)
def publish(
    request: HttpRequest, slug: str, written: Written, base_version: int | None = None
) -> Version:
    """With `base_version`, what others have published since is kept, and a clash is a 409."""
    tenant, actor = tenant_for(request, slug, EDIT), actor_of(request)
    edited, base = read_composition(written, actor, tenant), _version(tenant, base_version)
    publishing.publish(tenant, edited, actor, base, stated=written)
    return _published(tenant)


def _published(tenant: Tenant) -> Version:
    refresh_evidence(tenant)
    return tenant.live


@router.delete("/tenants/{slug}", response={204: None})
def delete_tenant(request: HttpRequest, slug: str) -> Status[None]:
    """Deletes the tenant with all its versions, turns and calls. A large one takes a while."""
    erase_now_or_soon(tenant_for(request, slug, OWN), Erasure.Kind.TENANT, "", actor_of(request))
    return Status(204, None)


@router.patch("/tenants/{slug}/modes", response=VersionOut)
def switch_modes(request: HttpRequest, slug: str, body: ModesIn) -> Version:
    """Publishes the modes that are given, and leaves the others."""
    tenant = tenant_for(request, slug, EDIT)
    return publishing.switch(tenant, actor_of(request), **body.dict(exclude_none=True))


@router.patch("/tenants/{slug}/keywords", response=VersionOut)
def edit_keywords(request: HttpRequest, slug: str, body: KeywordsIn) -> Version:
    """Publishes new keywords for the tools that are named. An empty list unmaps a tool."""
    tenant = tenant_for(request, slug, EDIT)
    keywords = tenant.live.composition.tool_trigger_keywords | body.tool_trigger_keywords
    edited = tenant.live.composition.changed(tool_trigger_keywords=keywords)
    publishing.publish(tenant, edited, actor_of(request), tenant.live)
    return _published(tenant)


@router.get("/tenants/{slug}/versions", response=list[VersionSummary])
@paginate
def list_versions(request: HttpRequest, slug: str) -> QuerySet[Version]:
    return tenant_for(request, slug).versions.defer("document")


@router.get("/tenants/{slug}/versions/{number}", response=VersionOut)
def get_version(request: HttpRequest, slug: str, number: int) -> Version:
    return _version(tenant_for(request, slug), number)


@router.post("/tenants/{slug}/versions/{number}/restore", response=VersionOut)
def restore_version(request: HttpRequest, slug: str, number: int) -> Version:
    """Publishes it again, as a new version."""
    tenant = tenant_for(request, slug, EDIT)
    publishing.restore(tenant, _version(tenant, number), actor_of(request))
    return _published(tenant)


@router.get("/tenants/{slug}/draft", response=DraftOut)
def get_draft(request: HttpRequest, slug: str) -> Draft:
    """Your own draft. Each person has one for each tenant."""
    if draft := drafts.draft_of(tenant_for(request, slug, EDIT), signed_in(request)):
        return draft
    raise Http404


@router.put("/tenants/{slug}/draft", response=DraftOut, openapi_extra=_TAKES_COMPOSITION)
def save_draft(
    request: HttpRequest, slug: str, written: Written, base_version: int | None = None
) -> Draft:
    tenant, actor = tenant_for(request, slug, EDIT), actor_of(request)
    edited, base = read_composition(written, actor, tenant), _version(tenant, base_version)
    return drafts.save_draft(tenant, signed_in(request), actor, edited, base)


@router.delete("/tenants/{slug}/draft", response={204: None})
def discard_draft(request: HttpRequest, slug: str) -> Status[None]:
    get_draft(request, slug).delete()
    return Status(204, None)


@router.post("/tenants/{slug}/draft/publish", response=VersionOut)
def publish_draft(request: HttpRequest, slug: str) -> Version:
    draft = get_draft(request, slug)
    drafts.publish_draft(draft, actor_of(request))
    return _published(draft.tenant)


@router.get("/tenants/{slug}/catalogue", response=list[ToolOut])
@paginate
def list_catalogue(request: HttpRequest, slug: str) -> QuerySet[CatalogueTool]:
    return tenant_for(request, slug).catalogue.all()


@router.post("/tenants/{slug}/catalogue", response={204: None})
def add_to_catalogue(request: HttpRequest, slug: str, body: ToolsIn) -> Status[None]:
    """Takes tool definitions in any of the three formats."""
    add_all_tools(tenant_for(request, slug, EDIT).pk, read_catalogue(body.tools), timezone.now())
    return Status(204, None)
