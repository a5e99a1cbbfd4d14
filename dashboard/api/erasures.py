"""Erasure of a conversation, an end user, or all of a tenant's data."""

from datetime import datetime
from typing import Literal

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from dashboard.access import OWN, actor_of, tenant_for
from dashboard.api.inputs import Body
from levers.core.validation import CompositionError
from runtime.tasks import erase_now_or_soon
from telemetry.models import Erasure

router = Router()


class ErasureIn(Body):
    kind: Literal["conversation", "end_user", "all"]
    id: str = Field("", description="As clients send it. Leave it out for `all`.")
    confirm: str = Field("", description="For `all`: the tenant's slug.")


class ErasureOut(Schema):
    id: int
    kind: str
    reference: str = Field(description="Stands for the id in the audit log.")
    actor: str
    at: datetime
    finished_at: datetime | None = Field(description="Null while the worker carries on with it.")
    erased: dict[str, int]
    versions_with_maps: list[int] = Field(description="Published versions keep their learned maps.")


@router.post("/tenants/{slug}/erasures", response={201: ErasureOut})
def erase(request: HttpRequest, slug: str, body: ErasureIn) -> Status[Erasure | None]:
    """The bill and the audit log stay. A small erasure has finished when this answers."""
    tenant = tenant_for(request, slug, OWN)
    if body.kind == "all" and (body.id or body.confirm != tenant.slug):
        raise CompositionError(
            "To erase all data, give the tenant's slug as `confirm`, and no `id`."
        )
    return Status(201, erase_now_or_soon(tenant, body.kind, body.id, actor_of(request)))


@router.get("/tenants/{slug}/erasures", response=list[ErasureOut])
@paginate
def list_erasures(request: HttpRequest, slug: str) -> QuerySet[Erasure]:
    return tenant_for(request, slug, OWN).erasures.order_by("-pk")


@router.get("/tenants/{slug}/erasures/{erasure_id}", response=ErasureOut)
def get_erasure(request: HttpRequest, slug: str, erasure_id: int) -> Erasure:
    return get_object_or_404(tenant_for(request, slug, OWN).erasures, pk=erasure_id)
