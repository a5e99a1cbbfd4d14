"""What the three formats have in common once they are read."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from io import StringIO
from itertools import takewhile
from typing import Any, Literal

from levers.core.conversation import Message, ToolCall
from levers.core.delivery import HELD
from levers.core.layout import Layout, layout_of
from levers.core.usage import Usage
from levers.core.wire.decoding import MalformedError
from levers.core.wire.tool_list import ToolList

# What is kept of a reply, however long it goes on.
MOST_REPLY_CHARS = 2_000_000
MOST_CALLS = 1000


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
    has_system_messages: bool = False  # On Messages, where they could be in an addition's way.
    in_thread: bool = False
    # For the cost forecast; see `Layout`.
    system: str = ""
    cached_settings: object = None
    lifetimes: tuple[int, int, int] = (0, 0, 0)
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

    @property
    def place(self) -> int:
        """How many of the model's replies come before the one that this asks for."""
        return sum(message.role == "assistant" for message in self.messages[:-1])

    @property
    def is_signed(self) -> bool:
        return any(message.signature for message in self.messages)

    @property
    def layout(self) -> Layout:
        size = 0 if self.stored_id else len(self.body) - self.tools.size
        opening = "" if self.stored_id or not self.messages else self.messages[0].text[:200]
        place = HELD if self.stored_id else self.place
        return layout_of(place, size, self.system, (self.cached_settings, opening), self.lifetimes)


@dataclass(slots=True)
class Reply:
    """What has been read of a reply so far."""

    id: str = ""
    model: str = ""
    text: StringIO = field(default_factory=StringIO)
    calls: dict[object, ToolCall] = field(default_factory=dict)
    signature: str = ""
    usage: Usage | None = None
    advisors: list[tuple[str, Usage]] = field(default_factory=list)  # Billed apart, by model.
    cache_miss: str = ""  # The provider's own reason, if the caller asked for it.
    output_chars: int = 0  # For an estimate, when the provider reports no usage.
    stopped: bool = False  # The model has finished, though a closing event may follow.
    ended: bool = False  # The stream's last event has been read.
    failed: bool = False
    partly_unread: bool = False  # Some event had a shape that we do not know.
    is_miscounted: bool = False  # The provider has reported a usage that cannot be true.

    def add_text(self, text: str) -> None:
        self.text.write(text[: MOST_REPLY_CHARS - self.text.tell()])
        self.output_chars += len(text)

    def set_call(self, slot: object, call: ToolCall) -> None:
        if len(self.calls) < MOST_CALLS or slot in self.calls:
            self.calls[slot] = call
        else:
            self.partly_unread = True

    def set_usage(self, usage: Usage) -> None:
        """With none, the call is billed by an estimate that is labelled as one."""
        self.is_miscounted |= not usage.is_possible
        self.usage = None if self.is_miscounted else usage

    def message(self) -> Message:
        text = self.text.getvalue().strip()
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

    def choose_among(self, request: Request, names: Sequence[str]) -> object:
        """The `tool_choice` that allows only these. Every format can allow none."""
        return self.choose_no_tool

    @abstractmethod
    def error_body(self, status: int, message: str) -> bytes: ...

    @abstractmethod
    def error_event(self, message: str, status: int = 502) -> bytes:
        """A stream event that makes the official SDK raise."""
