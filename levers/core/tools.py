"""The tools that a request offers the model."""

import hashlib
from collections import Counter
from collections.abc import Container, Iterable
from typing import Any

import msgspec
from msgspec import Struct

BYTES_PER_TOKEN = 4


def estimate_tokens(byte_count: int) -> int:
    return -(-byte_count // BYTES_PER_TOKEN)


class Tool(Struct, frozen=True, array_like=True):
    name: str  # A nameless built-in goes by its type.
    tokens: int  # Its whole definition, estimated.
    routable: bool = True  # False for built-in tools and those the caller defers.


class ToolDefinition(Struct, frozen=True):
    """A tool as the catalogue keeps it."""

    name: str
    tokens: int
    description: str = ""
    parameters: Any = None


def schema_left_out(why: str) -> dict[str, str]:
    return {"type": "object", "description": f"The schema is left out, as it is {why}."}


class Toolset:
    """An ordered list of tools, with what every decision needs from it worked out once."""

    __slots__ = ("_order", "_tokens_of", "digest", "names", "tokens", "tools", "unroutable")

    def __init__(self, tools: Iterable[Tool]) -> None:
        self.tools = tuple(tools)
        self._order = [tool.name for tool in self.tools]
        self._tokens_of = Counter[str]()
        for tool in self.tools:
            self._tokens_of[tool.name] += tool.tokens
        self.names = frozenset(self._order)
        self.unroutable = frozenset(tool.name for tool in self.tools if not tool.routable)
        self.tokens = sum(tool.tokens for tool in self.tools)
        self.digest = hashlib.sha256(msgspec.json.encode(self.tools)).hexdigest()[:32]

    @classmethod
    def of(cls, definitions: Iterable[ToolDefinition]) -> "Toolset":
        return cls(Tool(definition.name, definition.tokens) for definition in definitions)

    def in_order(self, names: Container[str]) -> tuple[str, ...]:
        return tuple(filter(names.__contains__, self._order))

    def tokens_outside(self, kept: Iterable[str]) -> int:
        return self.tokens - sum(map(self._tokens_of.__getitem__, set(kept)))


NO_TOOLS = Toolset(())
