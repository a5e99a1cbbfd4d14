"""Puts deferred tools, and the additions that bring them in, into a request's own fields."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Raw, Struct

from levers.core.delivery import HELD, Form
from levers.core.wire.base import Request
from levers.core.wire.decoding import RAW_FIELDS, decode

TOOL_CHANGES_BETA = "mid-conversation-tool-changes-2026-07-01"


class _Item(Struct):
    role: Any = None
    type: Any = None

    @property
    def side(self) -> str:
        if self.role in ("system", "developer"):
            return "system"
        is_result = str(self.type).endswith(("_output", "_approval_response"))
        return "user" if self.role == "user" or is_result else "model"


_RAW_ITEMS = msgspec.json.Decoder(list[Raw] | str | None)
_ITEMS = msgspec.json.Decoder(list[_Item])


def defer_on_messages(fields: dict[str, Any], request: Request, form: Form) -> bool:
    """Returns whether the request now needs the beta."""
    fields["tools"] = request.tools.subset(request.tools.toolset.names, deferring=form.deferred)
    raw, items = _items(fields["messages"])
    waiting: list[object] = []
    changes: list[tuple[int, int, object]] = []
    for position, names in _places(items, form):
        waiting += [
            {"type": "tool_addition", "tool": {"type": "tool_reference", "name": name}}
            for name in names
        ]
        if not waiting:
            continue
        start = position
        while start and items[start - 1].side == "system":
            start -= 1
        # It must follow a user's message. Where there is none, it waits for the next place.
        if start and items[start - 1].side == "user":
            changes.append((start, position, _joined(raw[start:position], waiting)))
            waiting = []
    fields["messages"] = _spliced(raw, changes)
    return bool(changes)


def defer_on_responses(fields: dict[str, Any], request: Request, form: Form) -> None:
    tools = request.tools
    fields["tools"] = tools.subset(tools.toolset.names - form.deferred)
    raw, items = _items(fields.get("input") or Raw(b"[]"))
    changes = [
        (
            at,
            at,
            {"type": "additional_tools", "role": "developer", "tools": tools.subset(set(names))},
        )
        for at, names in _places(items, form)
        if names
    ]
    if changes:
        fields["input"] = _spliced(raw, changes)


def _items(array: Raw) -> tuple[Sequence[object], list[_Item]]:
    raw = decode(_RAW_ITEMS, array) or []
    if isinstance(raw, str):
        return [{"role": "user", "content": raw}], [_Item("user")]
    return raw, decode(_ITEMS, array) if raw else []


def _places(items: Sequence[_Item], form: Form) -> Iterator[tuple[int, list[str]]]:
    """Where each reply starts, and then the end, each with the tools to add there."""
    by_place: dict[int, list[str]] = {}
    for addition in form.additions:
        by_place.setdefault(addition.place, []).extend(addition.tools)
    by_place.pop(HELD, None)
    place, last_side = 0, "user"
    for position, item in enumerate(items):
        side = item.side
        if side == "model" and last_side != "model":
            yield position, [name for name in by_place.pop(place, ()) if name in form.deferred]
            place += 1
        last_side = last_side if side == "system" else side
    if last_side != "model":
        rest = (name for names in by_place.values() for name in names)
        yield len(items), [name for name in rest if name in form.deferred]


def _joined(messages: Sequence[Any], additions: list[object]) -> dict[str, Any]:
    """Additions may have no other system message beside them, so they join the caller's."""
    fields: dict[str, Any] = {"role": "system"}
    blocks: list[object] = []
    for message in messages:
        own = decode(RAW_FIELDS, message)
        content = decode(_RAW_ITEMS, own.get("content", b"null")) or []
        blocks += [{"type": "text", "text": content}] if isinstance(content, str) else content
        fields |= own
    # Nor may they expire. With this kept, no form could give the model a tool that it needs.
    fields.pop("clear_at", None)
    return fields | {"content": blocks + additions}


def _spliced(raw: Sequence[object], changes: Sequence[tuple[int, int, object]]) -> list[object]:
    items = list(raw)
    for start, end, item in reversed(changes):
        items[start:end] = [item]
    return items
