"""Reads a `tools` array in any of the three formats, and writes a subset of it."""

from bisect import bisect
from collections.abc import Set
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Raw

from levers.core.caching import cached_within
from levers.core.json_size import MOST_LEVELS, TOO_DEEP, count_marks, is_too_deep
from levers.core.tools import Tool, ToolDefinition, Toolset, estimate_tokens, schema_left_out
from levers.core.wire.decoding import (
    RAW_FIELDS,
    MalformedError,
    as_name,
    as_text,
    check_settings,
    decode,
)

MOST_TOOLS = 100_000  # As many as could fit in a model's context.
_ENTRIES = msgspec.json.Decoder(list[Raw] | None)
_ENTRY = msgspec.json.Decoder(dict[str, Any], float_hook=float)  # By itself it refuses 1e999.
_MAX_CACHED_BYTES = 1_000_000
_CACHE_BYTES = 128_000_000


@dataclass(frozen=True, slots=True)
class ToolList:
    toolset: Toolset
    # The caller's own tools only. A built-in one, such as an MCP server, can hold credentials.
    definitions: tuple[ToolDefinition, ...]
    entries: tuple[Raw, ...]
    deferred: frozenset[str]
    breakpoints: dict[int, object]  # `cache_control`, by position.
    forceable: dict[str, str]  # The type of each tool that a `tool_choice` can name.
    size: int
    _deferred_entries: dict[int, Raw] = field(default_factory=dict)

    def subset(self, names: Set[str], deferring: Set[str] = frozenset()) -> list[Raw]:
        """The named entries as the caller wrote them, with no cache breakpoint lost."""
        tools = self.toolset.tools
        kept = {i: entry for i, entry in enumerate(self.entries) if tools[i].name in names}
        hidden = {i for i in kept if tools[i].name in deferring} if deferring else set()
        marked = (kept.keys() - hidden) & self.breakpoints.keys()
        lost = sorted(self.breakpoints.keys() - marked)
        # The nearest earlier tool ends the same prefix. A deferred one may not be marked.
        shown = (i for i in kept if i not in hidden and tools[i].name not in self.deferred)
        hosts = list(shown) if lost else []
        for position in lost if hosts else ():
            if (host := hosts[max(0, bisect(hosts, position) - 1)]) not in marked:
                marked.add(host)
                kept[host] = _changed(kept[host], cache_control=self.breakpoints[position])
        for position in hidden:
            kept[position] = self._as_deferred(position)
        return list(kept.values())

    def _as_deferred(self, position: int) -> Raw:
        if position not in self._deferred_entries:
            entry = _changed(self.entries[position], defer_loading=True, cache_control=None)
            self._deferred_entries[position] = entry
        return self._deferred_entries[position]


def _changed(entry: Raw, **changes: object) -> Raw:
    fields = decode(RAW_FIELDS, entry) | changes
    return Raw(msgspec.json.encode({k: v for k, v in fields.items() if v is not None}))


def read_tools(array: bytes) -> ToolList:
    # An agent sends the same array on every call, and it is most of the request.
    return _read_cached(array) if len(array) <= _MAX_CACHED_BYTES else _read(array)


def _read(array: bytes) -> ToolList:
    try:
        entries = decode(_ENTRIES, array) or []
    except MalformedError as error:
        raise MalformedError(f"{error} - at `$.tools`") from None
    if len(entries) > MOST_TOOLS:
        raise MalformedError(f"The list is past the limit of {MOST_TOOLS:,} tools - at `$.tools`")
    tools, definitions, deferred, breakpoints, forceable = [], [], set(), {}, {}
    for position, raw in enumerate(entries):
        try:
            entry = decode(_ENTRY, raw)
        except MalformedError as error:
            raise MalformedError(f"{error} - at `$.tools[{position}]`") from None
        if (marker := entry.pop("cache_control", None)) is not None:
            check_settings(cache_control=marker)
            breakpoints[position] = marker
        compact = msgspec.json.encode(entry)
        tokens = estimate_tokens(len(compact))
        definition = _own_tool(entry, tokens)
        if definition and (rb"\u0000" in compact or count_marks(compact) > MOST_LEVELS):
            definition = _storable(definition)
        name = definition.name if definition else _built_in_name(entry)
        if definition:
            definitions.append(definition)
            is_direct = "direct" in str(entry.get("allowed_callers") or "direct")
            if is_direct and not entry.get("defer_loading"):
                forceable[name] = entry.get("type") or "custom"
        if entry.get("defer_loading"):
            deferred.add(name)
            tools.append(Tool(name, 0, routable=False))  # It is not in the prompt.
        else:
            tools.append(Tool(name, tokens, routable=definition is not None))
    return ToolList(
        Toolset(tools),
        tuple(definitions),
        tuple(entries),
        frozenset(deferred),
        breakpoints,
        forceable,
        len(array),
    )


def _bytes_held(array: bytes) -> int:
    """The array, its entries as deferred, its text as decoded, and an object for each value."""
    return 2000 + 4 * len(array) + 200 * count_marks(array)


_read_cached = cached_within(_CACHE_BYTES, _bytes_held, _read)


def _own_tool(entry: dict[str, Any], tokens: int) -> ToolDefinition | None:
    kind = entry.get("type") or "custom"
    if kind not in ("function", "custom"):
        return None
    body = entry.get(kind, entry)  # Chat nests the definition under its type.
    if not isinstance(body, dict) or not as_name(body.get("name")):
        return None
    schema = body.get("input_schema", body.get("parameters"))
    return ToolDefinition(as_name(body["name"]), tokens, as_text(body.get("description")), schema)


def _storable(tool: ToolDefinition) -> ToolDefinition:
    if is_too_deep(tool.parameters):
        tool = msgspec.structs.replace(tool, parameters=schema_left_out(TOO_DEEP))
    if rb"\u0000" not in (written := msgspec.json.encode(tool)):
        return tool
    # PostgreSQL cannot store NUL, which a schema's pattern may hold, so its symbol stands in.
    written = written.replace(rb"\\", rb"\u005c").replace(rb"\u0000", rb"\u2400")
    return msgspec.json.decode(written, type=ToolDefinition)


def _built_in_name(entry: dict[str, Any]) -> str:
    return as_name(entry.get("name")) or as_name(entry.get("type")) or "unnamed"


NO_TOOLS = _read(b"[]")
