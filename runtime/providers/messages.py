"""A conversation in no provider's format, so that each turn can go to a different one."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from levers.core.usage import Usage
from levers.core.validation import unknown


class ToolCall(Struct, frozen=True):
    id: str  # Unique within its reply.
    name: str
    arguments: dict[str, Any] | str = {}  # The model's own text, if that is not a JSON object.


class Native(Struct, frozen=True):
    """A reply exactly as its provider gave it, reasoning included, for that provider alone."""

    origin: str
    items: list[dict[str, Any]]


class _Message(Struct, frozen=True, tag=True, omit_defaults=True):
    content: str = ""


class SystemMessage(_Message, frozen=True):
    pass


class HumanMessage(_Message, frozen=True):
    context: str = ""  # What the runtime appends for this turn: memories and its list of tools.


class AIMessage(_Message, frozen=True):
    tool_calls: tuple[ToolCall, ...] = ()
    native: Native | None = None
    model: str = ""
    usage: Usage | None = None
    is_cut_short: bool = False  # It ran into a token limit, so its last call may be partial.


class ToolMessage(_Message, frozen=True, kw_only=True):
    """Results follow their reply at once, one for each call and in the same order."""

    tool_call_id: str
    name: str  # The tool that was run, which a dispatch hook may have changed.
    is_error: bool = False


Message = HumanMessage | AIMessage | ToolMessage

_BY_ROLE: Mapping[str, type[SystemMessage | HumanMessage | AIMessage]] = {
    "system": SystemMessage,
    "user": HumanMessage,
    "human": HumanMessage,
    "assistant": AIMessage,
    "ai": AIMessage,
}


def read_messages(given: object) -> Iterator[Message | SystemMessage]:
    """Text, or a list of our messages, `role` and `content` dicts, or LangChain's messages."""
    for item in given if isinstance(given, list | tuple) else [given]:
        if isinstance(item, str):
            yield HumanMessage(item)
        elif isinstance(item, Message | SystemMessage):
            yield item
        else:
            fields = item if isinstance(item, Mapping) else getattr(item, "__dict__", {})
            role, content = fields.get("role", fields.get("type")), fields.get("content")
            if role not in _BY_ROLE:
                raise ValueError(unknown("role", role, _BY_ROLE))
            if not isinstance(content, str):
                raise TypeError(f"A message's content must be text, not {type(content).__name__}")
            yield _BY_ROLE[role](content)
