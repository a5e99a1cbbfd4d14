"""Tenants, their versions and drafts, keyword maps and catalogues."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from dashboard.access import EDIT, VIEW, require
from dashboard.api.inputs import Body
from levers import publishing
from levers.catalogue import add_tools, advice_on, read_catalogue
from levers.core.composition import Composition
from levers.core.fields import ForceMode, Identifier, Mode
from levers.models import CatalogueTool, Draft, Tenant, Version
from levers.tenants import get_tenant, with_live_versions
from telemetry.tasks import refresh_evidence

router = Router()


class TenantOut(Schema):
    slug: str
    name: str
    version: int = Field(alias="live.number")
    tool_routing_mode: Mode = Field(alias="live.composition.tool_routing_mode")


class VersionSummary(Schema):
    number: int
    author: str
    published_at: datetime
    changes: list[str]


class Advised(Schema):
    composition: Composition
    warnings: list[str] = Field(description="What the composition will fail to do.")

    @staticmethod
    def resolve_warnings(row: Version | Draft) -> list[str]:
        return advice_on(row.tenant_id, row.composition)


class VersionOut(Advised, VersionSummary):
    pass


class DraftOut(Advised):
    base_version: int = Field(alias="base.number")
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
    require(request, VIEW)
    return with_live_versions()


@router.post("/tenants", response={201: VersionOut})
def create_tenant(request: HttpRequest, composition: Composition) -> Status[Version]:
    user = require(request, "levers.add_tenant")
    return Status(201, publishing.create_tenant(composition, user.username).live)


@router.get("/tenants/{slug}", response=VersionOut)
def get_live_version(request: HttpRequest, slug: str) -> Version:
    require(request, VIEW)
    return get_tenant(slug).live


@router.put("/tenants/{slug}", response=VersionOut)
def publish(
    request: HttpRequest, slug: str, composition: Composition, base_version: int | None = None
) -> Version:
    """With `base_version`, what others have published since is kept, and a clash is a 409."""
    user, tenant = require(request, EDIT), get_tenant(slug)
    publishing.publish(tenant, composition, user.username, _version(tenant, base_version))
    refresh_evidence(tenant)
    return tenant.live


@router.delete("/tenants/{slug}", response={204: None})
def delete_tenant(request: HttpRequest, slug: str) -> Status[None]:
    """Deletes the tenant with all its versions, turns and calls."""
    require(request, "levers.delete_tenant")
    get_tenant(slug).delete()
    return Status(204, None)


@router.patch("/tenants/{slug}/modes", response=VersionOut)
def switch_modes(request: HttpRequest, slug: str, body: ModesIn) -> Version:
    """Publishes the modes that are given, and leaves the others."""
    user = require(request, EDIT)
    return publishing.switch(get_tenant(slug), user.username, **body.dict(exclude_none=True))


@router.patch("/tenants/{slug}/keywords", response=VersionOut)
def edit_keywords(request: HttpRequest, slug: str, body: KeywordsIn) -> Version:
    """Publishes new keywords for the tools that are named. An empty list unmaps a tool."""
    require(request, EDIT)
    live = get_tenant(slug).live
    keywords = live.composition.tool_trigger_keywords | body.tool_trigger_keywords
    edited = live.composition.changed(tool_trigger_keywords=keywords)
    return publish(request, slug, edited, live.number)


@router.get("/tenants/{slug}/versions", response=list[VersionSummary])
@paginate
def list_versions(request: HttpRequest, slug: str) -> QuerySet[Version]:
    require(request, "levers.view_version")
    return get_tenant(slug).versions.defer("document")


@router.get("/tenants/{slug}/versions/{number}", response=VersionOut)
def get_version(request: HttpRequest, slug: str, number: int) -> Version:
    require(request, "levers.view_version")
    return _version(get_tenant(slug), number)


@router.get("/tenants/{slug}/draft", response=DraftOut)
def get_draft(request: HttpRequest, slug: str) -> Draft:
    """Your own draft. Each person has one for each tenant."""
    user = require(request, EDIT)
    return get_object_or_404(get_tenant(slug).drafts, owner=user)


@router.put("/tenants/{slug}/draft", response=DraftOut)
def save_draft(
    request: HttpRequest, slug: str, composition: Composition, base_version: int | None = None
) -> Draft:
    user, tenant = require(request, EDIT), get_tenant(slug)
    return publishing.save_draft(tenant, user, composition, _version(tenant, base_version))


@router.delete("/tenants/{slug}/draft", response={204: None})
def discard_draft(request: HttpRequest, slug: str) -> Status[None]:
    get_draft(request, slug).delete()
    return Status(204, None)


@router.post("/tenants/{slug}/draft/publish", response=VersionOut)
def publish_draft(request: HttpRequest, slug: str) -> Version:
    draft = get_draft(request, slug)
    version = publishing.publish_draft(draft)
    refresh_evidence(draft.tenant)
    return version


@router.get("/tenants/{slug}/catalogue", response=list[ToolOut])
@paginate
def list_catalogue(request: HttpRequest, slug: str) -> QuerySet[CatalogueTool]:
    require(request, VIEW)
    return get_tenant(slug).catalogue.all()


@router.post("/tenants/{slug}/catalogue", response={204: None})
def add_to_catalogue(request: HttpRequest, slug: str, body: ToolsIn) -> Status[None]:
    """Takes tool definitions in any of the three formats."""
    require(request, EDIT)
    add_tools(get_tenant(slug).pk, read_catalogue(body.tools), timezone.now())
    return Status(204, None)
