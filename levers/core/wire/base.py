"""What the three formats have in common once they are read."""

from abc import ABC, abstractmethod
from collections.abc import Set
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, Literal

import msgspec

from levers.core.conversation import Message, ToolCall
from levers.core.usage import Usage
from levers.core.wire.decoding import RAW_FIELDS, MalformedError, decode
from levers.core.wire.tool_list import ToolList

# Providers refuse these in a request that has no tools.
_NEED_TOOLS = ("tools", "tool_choice", "parallel_tool_calls")


@dataclass(slots=True)
class Request:
    format: "WireFormat"
    body: bytes
    model: str
    messages: list[Message]
    tools: ToolList
    chosen: tuple[str, ...] = ()
    must_call: bool = False
    tool_choice: Any = None  # As the caller wrote it.
    thinking_enabled: bool = False
    streams: bool = False
    warms_cache: bool = False  # It asks for no output at all.
    wants_stream_usage: bool = False  # On Chat, where a stream has none unless it is asked.
    referenced: tuple[str, ...] = ()
    end_user: str = ""
    fallback_models: tuple[str, ...] = ()  # The provider may answer with one of these instead.
    has_inline_tools: bool = False  # Some tools are defined in the history, outside `tools`.
    in_thread: bool = False
    # With either of these the provider holds the history, and `messages` is only what is new.
    previous_response_id: str = ""
    stored_conversation_id: str = ""

    @property
    def stored_id(self) -> str:
        return self.previous_response_id or self.stored_conversation_id

    @property
    def caller_chose(self) -> bool:
        choice = self.tool_choice
        kind = choice.get("type", "auto") if isinstance(choice, dict) else choice
        return kind not in (None, "auto")

    @property
    def opens_turn(self) -> bool:
        """Whether this is the first call after a user message."""
        return bool(self.messages) and self.messages[-1].role == "user" and not self.warms_cache

    @property
    def may_be_continued(self) -> bool:
        """Whether a later request can name this one's reply instead of sending the history."""
        return self.in_thread or self.format.name == "responses"

    @property
    def called(self) -> set[str]:
        return {call.name for message in self.messages for call in message.calls}

    @property
    def since_user_message(self) -> list[Message]:
        """What has happened in this turn, newest first."""
        return list(takewhile(lambda message: message.role != "user", reversed(self.messages)))

    @property
    def called_this_turn(self) -> set[str]:
        return {call.name for message in self.since_user_message for call in message.calls}

    def rewritten(self, names: Set[str] | None, choice: object = None) -> bytes:
        """The body with fewer tools or a `tool_choice`. All else keeps the caller's exact bytes."""
        fields: dict[str, Any] = decode(RAW_FIELDS, self.body)
        if names is not None and not names:
            return msgspec.json.encode({k: v for k, v in fields.items() if k not in _NEED_TOOLS})
        if names is not None:
            fields["tools"] = self.tools.subset(names)
        if choice is not None:
            fields["tool_choice"] = choice
        return msgspec.json.encode(fields)


@dataclass(slots=True)
class Reply:
    """What has been read of a reply so far."""

    id: str = ""
    model: str = ""
    text_parts: list[str] = field(default_factory=list)
    calls: dict[object, ToolCall] = field(default_factory=dict)
    signature: str = ""
    usage: Usage | None = None
    advisors: list[tuple[str, Usage]] = field(default_factory=list)  # Billed apart, by model.
    output_chars: int = 0  # For an estimate, when the provider reports no usage.
    stopped: bool = False  # The model has finished, though a closing event may follow.
    ended: bool = False  # The stream's last event has been read.
    failed: bool = False
    partly_unread: bool = False  # Some event had a shape that we do not know.

    def add_text(self, text: str) -> None:
        self.text_parts.append(text)
        self.output_chars += len(text)

    def message(self) -> Message:
        text = "".join(self.text_parts).strip()
        return Message("assistant", text, tuple(self.calls.values()), self.signature)


class WireFormat(ABC):
    name: str
    vendor: Literal["anthropic", "openai"]
    choose_no_tool: object

    def follow(self, data: bytes, reply: Reply) -> None:
        """Read a stream's event. One that cannot be read is noted, and is still the caller's."""
        if data.startswith(b"[DONE]"):  # Chat's ending, which some servers give every format.
            reply.ended = True
        elif data:
            try:
                self.read_event(data, reply)
            except MalformedError:
                reply.partly_unread = True

    @abstractmethod
    def read_request(self, body: bytes) -> Request:
        """Raises MalformedError."""

    @abstractmethod
    def read_reply(self, body: bytes, reply: Reply) -> None:
        """Fill `reply` from a whole JSON body. Raises MalformedError."""

    @abstractmethod
    def read_event(self, data: bytes, reply: Reply) -> None:
        """Add one stream event's data to `reply`. Raises MalformedError."""

    @abstractmethod
    def choose_tool(self, request: Request, name: str) -> object:
        """The `tool_choice` that forces one of the request's tools."""

    @abstractmethod
    def error_body(self, status: int, message: str) -> bytes: ...

    @abstractmethod
    def error_event(self, message: str, status: int = 502) -> bytes:
        """A stream event that makes the official SDK raise."""
