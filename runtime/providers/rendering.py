"""Prepares a prompt for any format. The same input always gives the same output."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from levers.core.tools import ToolDefinition
from runtime.providers.messages import AIMessage, HumanMessage, Message, ToolCall, ToolMessage

# Providers refuse empty text, and a reply that holds nothing but reasoning.
NO_REPLY = "(no reply)"
_NO_TEXT = "(empty message)"
_NO_OUTPUT = "(no output)"
_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")
_HALF_A_PAIR = re.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class PastCall:
    id: str
    name: str
    given: dict[str, Any] | str
    result: ToolMessage

    @property
    def valid_name(self) -> str:
        """A model may make up a name that its own provider then refuses in the history."""
        return _NOT_IN_A_NAME.sub("_", self.name)[:64] or "unnamed"

    @property
    def arguments(self) -> dict[str, Any]:
        """Messages needs an object here, and so do servers that fill in a chat template."""
        return self.given if isinstance(self.given, dict) else {"unparsed_arguments": self.given}

    @property
    def arguments_text(self) -> str:
        return encode(self.arguments).decode()

    @property
    def output(self) -> str:
        return self.result.content if self.result.content.strip() else _NO_OUTPUT

    @property
    def labelled_output(self) -> str:
        """For where there is no flag to mark a failure."""
        is_unmarked = self.result.is_error and not self.output.lower().startswith("error")
        return f"Error: {self.output}" if is_unmarked else self.output


@dataclass(frozen=True, slots=True)
class PastReply:
    text: str
    calls: list[PastCall]
    own_items: list[dict[str, Any]] | None  # None if it came from another provider.


def pair_results(messages: Sequence[Message], origin: str) -> Iterator[HumanMessage | PastReply]:
    """The history, with each tool result joined to its call."""
    position = 0
    while position < len(messages):
        message = messages[position]
        if isinstance(message, ToolMessage):
            raise ValueError(f"Message {position} is a tool result that follows no call.")
        if isinstance(message, HumanMessage):
            yield message
        else:
            yield _past_reply(message, messages, position, origin)
            position += len(message.tool_calls)
        position += 1


def _past_reply(
    reply: AIMessage, messages: Sequence[Message], position: int, origin: str
) -> PastReply:
    items = reply.native.items if reply.native and reply.native.origin == origin else None

    def past(index: int, call: ToolCall) -> PastCall:
        at = position + 1 + index
        result = messages[at] if at < len(messages) else None
        if not isinstance(result, ToolMessage):
            raise ValueError(f"Message {position} calls {call.name!r}, and no result follows.")
        # Nine letters and digits is the one form of id that even Mistral's models accept.
        call_id = f"c{at:08d}" if items is None else call.id
        return PastCall(call_id, call.name, call.arguments, result)

    calls = [past(index, call) for index, call in enumerate(reply.tool_calls)]
    return PastReply(reply.content if reply.content.strip() else "", calls, items)


def user_texts(message: HumanMessage) -> list[str]:
    text = message.content if message.content.strip() else _NO_TEXT
    return [text, message.context] if message.context.strip() else [text]


def describe_tool(tool: ToolDefinition, schema_field: str) -> dict[str, Any]:
    schema = {"type": "object", "properties": {}} | (tool.parameters or {})
    return without_empty(name=tool.name, description=tool.description) | {schema_field: schema}


def without_empty(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        # Half an emoji has no UTF-8 form, and would fail every later turn of its conversation.
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return _HALF_A_PAIR.sub("\ufffd", text).encode()
