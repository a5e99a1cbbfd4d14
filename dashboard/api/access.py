"""Gateway keys, members, and the audit log."""

from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from dashboard.access import OWN, actor_of, tenant_for
from dashboard.api.inputs import Body
from levers.core.fields import Identifier
from levers.keys import as_seen_by, issue_key, revoke_key
from levers.members import grant, remove_member
from levers.models import AuditEntry, GatewayKey, Membership, Role, Via

router = Router()


class KeyIn(Body):
    tenants: list[str] = Field(min_length=1)
    label: str = Field("", max_length=200, pattern=r"^[^\x00]*$")
    requests_per_minute: int = Field(GatewayKey.USUAL_RATE, ge=1, le=GatewayKey.HIGHEST_RATE)


class KeyOut(Schema):
    id: int
    hint: str
    label: str
    tenants: list[str]
    requests_per_minute: int
    created_at: datetime
    revoked_at: datetime | None

    @staticmethod
    def resolve_label(key: GatewayKey, context: dict[str, Any]) -> str:
        return as_seen_by(key, actor_of(context["request"]))[0]

    @staticmethod
    def resolve_tenants(key: GatewayKey, context: dict[str, Any]) -> list[str]:
        return [tenant.slug for tenant in as_seen_by(key, actor_of(context["request"]))[1]]


class NewKeyOut(Schema):
    id: int
    key: str


class MemberIn(Body):
    role: Role
    reads_text: bool = False


class MemberOut(Schema):
    username: str = Field(validation_alias="user.username")
    role: Role
    reads_text: bool


class AuditOut(Schema):
    at: datetime
    tenant: str = Field(validation_alias="slug")
    actor: str
    via: Via
    action: str
    detail: str
    reason: str


def _owned_keys(request: HttpRequest) -> QuerySet[GatewayKey]:
    ids, keys = actor_of(request).tenant_ids(OWN), GatewayKey.objects.prefetch_related("tenants")
    return keys if ids is None else keys.filter(tenants__in=ids).distinct()


@router.get("/keys", response=list[KeyOut])
@paginate
def list_keys(request: HttpRequest) -> QuerySet[GatewayKey]:
    """Of the tenants that you own."""
    return _owned_keys(request)


@router.post("/keys", response={201: NewKeyOut})
def create_key(request: HttpRequest, body: KeyIn) -> Status[NewKeyOut]:
    """The key is in this reply, and cannot be read again."""
    tenants = [tenant_for(request, slug, OWN) for slug in body.tenants]
    key, secret = issue_key(tenants, actor_of(request), body.label, body.requests_per_minute)
    return Status(201, NewKeyOut(id=key.pk, key=secret))


@router.delete("/keys/{key_id}", response={204: None})
def revoke(request: HttpRequest, key_id: int) -> Status[None]:
    """It stops working for the tenants that you own."""
    revoke_key(get_object_or_404(_owned_keys(request), pk=key_id), actor_of(request))
    return Status(204, None)


@router.get("/tenants/{slug}/members", response=list[MemberOut])
@paginate
def list_members(request: HttpRequest, slug: str) -> QuerySet[Membership]:
    return tenant_for(request, slug, OWN).members.select_related("user")


@router.put("/tenants/{slug}/members/{username}", response=MemberOut)
def save_member(
    request: HttpRequest, slug: str, username: Identifier, body: MemberIn
) -> Membership:
    tenant, user = tenant_for(request, slug, OWN), get_object_or_404(User, username=username)
    return grant(tenant, user, body.role, actor_of(request), reads_text=body.reads_text)


@router.delete("/tenants/{slug}/members/{username}", response={204: None})
def delete_member(request: HttpRequest, slug: str, username: Identifier) -> Status[None]:
    members = tenant_for(request, slug, OWN).members
    remove_member(get_object_or_404(members, user__username=username), actor_of(request))
    return Status(204, None)


@router.get("/audit", response=list[AuditOut])
@paginate
def list_audit_entries(request: HttpRequest, tenant: str = "") -> QuerySet[AuditEntry]:
    return actor_of(request).audit_log(tenant_for(request, tenant) if tenant else None)
