"""Memories in the database."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Case, Expression, QuerySet, Value, When

from levers.actors import Actor
from runtime import models
from runtime.agent.memory import LOADED_PER_LAYER, Layer, Memory, MemoryStore, NewMemory
from runtime.stored.database import off_the_loop


def ranked(rows: QuerySet[models.Memory], terms: list[str]) -> QuerySet[Any]:
    """With a `score` for the terms that each has: the closest first, and then the newest."""
    hits = (Case(When(terms__contains=f" {term} ", then=1), default=0) for term in terms)
    score: Expression = sum(hits, Value(0))
    return rows.annotate(score=score).order_by("-score", "-id")


def _read(rows: QuerySet[Any], limit: int | None = None) -> list[Memory]:
    return [Memory(*row) for row in rows.values_list(*Memory.__struct_fields__)[:limit]]


class StoredMemories(MemoryStore):
    def __init__(self, tenant_id: int) -> None:
        self._tenant_id = tenant_id
        self._rows = models.Memory.objects.filter(tenant_id=tenant_id)

    async def remove(self, memory_id: int) -> None:
        await off_the_loop(self._rows.filter(pk=memory_id).delete)()

    async def _insert(self, new: NewMemory) -> Memory:
        row = await off_the_loop(self._rows.create)(tenant_id=self._tenant_id, **dict(new))
        return Memory(row.pk, **dict(new))

    def _visible(self, end_user: str) -> QuerySet[models.Memory]:
        return self._rows.filter(end_user__in={"", end_user})

    async def _matching(self, terms: list[str], end_user: str, limit: int) -> list[Memory]:
        rows = ranked(self._visible(end_user), terms).filter(score__gt=0)
        return await off_the_loop(_read)(rows, limit)

    async def _load(self, terms: list[str], end_user: str, layers: Sequence[Layer]) -> list[Memory]:
        def load() -> list[Memory]:
            visible = self._visible(end_user)
            loaded = _read(visible.filter(pinned=True).order_by("-id"))
            others = visible.filter(pinned=False)
            # Most layers are empty for most users, and ranking is the dear part to compile.
            filled = set(others.values_list("layer", flat=True).distinct()) if layers else ()
            for layer in (layer for layer in layers if layer in filled):
                loaded += _read(ranked(others.filter(layer=layer), terms), LOADED_PER_LAYER)
            return loaded

        return await off_the_loop(load)()


@transaction.atomic
def erase_memory(memory: models.Memory, actor: Actor) -> None:
    actor.did("data erased", memory.tenant, f"Memory {memory.pk}.")
    memory.delete()
