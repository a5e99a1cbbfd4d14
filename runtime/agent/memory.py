"""What the agent knows beyond one conversation: notes, episodes and procedures."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import count
from typing import Any, Literal, get_args

from msgspec import Struct

from levers.core.fields import Identifier, Prose
from levers.core.terms import terms_of
from levers.core.validation import Schema

Layer = Literal["semantic", "episodic", "procedural"]
LAYERS: tuple[Layer, ...] = get_args(Layer)
LOADED_PER_LAYER = 5
_MOST_TERMS = 32


class Memory(Struct, frozen=True):
    id: int
    layer: str
    text: str
    end_user: str  # Empty for one that all the tenant's users share.
    pinned: bool


class NewMemory(Schema):
    text: Prose
    layer: Layer = "semantic"
    end_user: Identifier = ""
    pinned: bool = False

    @classmethod
    def respelt(cls, data: dict[str, Any]) -> dict[str, Any]:
        # As the default, it would turn a failed lookup of a user into a memory for everyone.
        if data.get("end_user", "") is None:
            raise ValueError("end_user is null; name one, or leave it out to share the memory")
        return data


class MemoryStore(ABC):
    """One tenant's memories. A read for an end user gives theirs and the shared ones."""

    async def add(
        self, text: str, *, layer: Layer = "semantic", end_user: str = "", pinned: bool = False
    ) -> Memory:
        given = {"text": text, "layer": layer, "end_user": end_user, "pinned": pinned}
        return await self._insert(NewMemory.parse(given))

    async def search(self, query: str, *, end_user: str = "", limit: int = 10) -> list[Memory]:
        """Those that share a word with the query, the closest first."""
        return await self._matching(query_terms(query), end_user, limit)

    async def recall(self, message: str, end_user: str, *, pinned_only: bool) -> list[Memory]:
        """What a turn starts with: all pinned ones, then each layer's closest, or else newest."""
        return await self._load(query_terms(message), end_user, () if pinned_only else LAYERS)

    @abstractmethod
    async def remove(self, memory_id: int) -> None: ...

    @abstractmethod
    async def _insert(self, new: NewMemory) -> Memory: ...

    @abstractmethod
    async def _matching(self, terms: list[str], end_user: str, limit: int) -> list[Memory]: ...

    @abstractmethod
    async def _load(
        self, terms: list[str], end_user: str, layers: Sequence[Layer]
    ) -> list[Memory]: ...


def query_terms(query: str) -> list[str]:
    return terms_of(query[:2000])[:_MOST_TERMS]


class LocalMemories(MemoryStore):
    """For an agent with no stored tenant. They last as long as the process."""

    def __init__(self) -> None:
        self._terms: dict[Memory, frozenset[str]] = {}
        self._ids = count(1)

    async def remove(self, memory_id: int) -> None:
        self._terms = {m: terms for m, terms in self._terms.items() if m.id != memory_id}

    async def _insert(self, new: NewMemory) -> Memory:
        memory = Memory(next(self._ids), **dict(new))
        self._terms[memory] = frozenset(terms_of(new.text))
        return memory

    def _ranked(self, terms: list[str], end_user: str) -> list[tuple[int, Memory]]:
        visible = [pair for pair in list(self._terms.items()) if pair[0].end_user in ("", end_user)]
        scored = [(len(own.intersection(terms)), memory) for memory, own in visible]
        return sorted(scored, key=lambda pair: (pair[0], pair[1].id), reverse=True)

    async def _matching(self, terms: list[str], end_user: str, limit: int) -> list[Memory]:
        return [memory for score, memory in self._ranked(terms, end_user) if score][:limit]

    async def _load(self, terms: list[str], end_user: str, layers: Sequence[Layer]) -> list[Memory]:
        ranked = [memory for _, memory in self._ranked(terms, end_user)]
        loaded = [memory for memory in ranked if memory.pinned]
        for layer in layers:
            loaded += [m for m in ranked if m.layer == layer and not m.pinned][:LOADED_PER_LAYER]
        return loaded
