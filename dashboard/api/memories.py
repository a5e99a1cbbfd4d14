"""A tenant's memories."""

from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router, Schema, Status
from ninja.pagination import paginate

from dashboard.access import EDIT, READ_TEXT, actor_of, tenant_for
from levers.core.fields import Identifier
from runtime.agent.memory import Layer, NewMemory, query_terms
from runtime.models import Memory
from runtime.stored.memories import erase_memory, ranked

router = Router()


class MemoryOut(Schema):
    id: int
    layer: Layer
    text: str
    end_user: str
    pinned: bool
    updated_at: datetime


@router.get("/tenants/{slug}/memories", response=list[MemoryOut])
@paginate
def list_memories(
    request: HttpRequest,
    slug: str,
    q: str = "",
    end_user: Identifier | None = None,
    layer: Layer | None = None,
) -> QuerySet[Memory]:
    """With `q`, those that share a word with it, closest first. `end_user=` gives shared ones."""
    filters = {"end_user": end_user, "layer": layer}
    rows = tenant_for(request, slug, READ_TEXT).memories.filter(
        **{k: v for k, v in filters.items() if v is not None}
    )
    return ranked(rows, query_terms(q)).filter(score__gt=0) if q else rows.order_by("-id")


@router.post("/tenants/{slug}/memories", response={201: MemoryOut})
def add_memory(request: HttpRequest, slug: str, body: NewMemory) -> Status[Memory]:
    """With no `end_user`, all the tenant's users share it."""
    return Status(201, tenant_for(request, slug, EDIT, READ_TEXT).memories.create(**dict(body)))


@router.put("/tenants/{slug}/memories/{memory_id}", response=MemoryOut)
def edit_memory(request: HttpRequest, slug: str, memory_id: int, body: NewMemory) -> Memory:
    """What is left out stays as it is, so an edit cannot share a user's memory by accident."""
    memory = get_object_or_404(tenant_for(request, slug, EDIT, READ_TEXT).memories, pk=memory_id)
    for name in body.model_fields_set:
        setattr(memory, name, getattr(body, name))
    memory.save()
    return memory


@router.delete("/tenants/{slug}/memories/{memory_id}", response={204: None})
def delete_memory(request: HttpRequest, slug: str, memory_id: int) -> Status[None]:
    tenant = tenant_for(request, slug, EDIT, READ_TEXT)
    erase_memory(get_object_or_404(tenant.memories, pk=memory_id), actor_of(request))
    return Status(204, None)
