"""Builds a reply from a stream, in the part that does not depend on the format."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from levers.core.wire import MalformedError, Reply, WireFormat
from levers.core.wire.decoding import as_text, decode
from runtime.providers.messages import AIMessage, Message, Native, ToolCall

Json = dict[str, Any]
_OBJECT = msgspec.json.Decoder(Json)


class ErrorEventError(Exception):
    """Holds the error that the provider sent inside its stream."""


class DeclinedError(Exception):
    """A filter stopped the reply. A refusal in the model's own words is ordinary text."""


class EndedEarlyError(Exception):
    pass


def read_arguments(given: object) -> Json | str:
    if isinstance(given, dict):
        return given
    text = given if isinstance(given, str) else msgspec.json.encode(given).decode()
    if given is None or not text.strip():
        return {}
    try:
        return decode(_OBJECT, text.encode())
    except MalformedError:
        return text


class Reader(ABC):
    """Reads one reply. The gateway's reader follows along, for the usage and the ending."""

    wire: WireFormat

    def __init__(self, history: Iterable[Message]) -> None:
        self.reply = Reply()
        self.calls: list[ToolCall] = []
        self.is_cut_short = False
        self._history = history
        self._text: list[str] = []
        self._separator = ""
        self._taken: set[str] = set()

    @abstractmethod
    def read(self, event: Json) -> str:
        """Take in one event, and return the text that it adds."""

    @abstractmethod
    def items(self) -> list[Json]:
        """The finished reply in the provider's form. Each call goes through `add_call`."""

    @property
    def text(self) -> str:
        return "".join(self._text)

    def start_paragraph(self) -> None:
        self._separator = "\n\n" if self._text else ""

    def add_call(self, call_id: object, name: object, arguments: object) -> ToolCall:
        """Some servers give a call no id, or the same one as an earlier call."""
        unique = as_text(call_id)
        if not unique or unique in self._taken:
            unique = "r" + secrets.token_hex(4)
        self._taken.add(unique)
        self.calls.append(ToolCall(unique, as_text(name), read_arguments(arguments)))
        return self.calls[-1]

    def feed(self, data: str) -> str:
        raw = data.encode()
        self.wire.follow(raw, self.reply)
        if data.startswith("[DONE]"):
            return ""
        event = decode(_OBJECT, raw)
        if event.get("error") or event.get("type") == "error":
            raise ErrorEventError(event)
        with _as_malformed():
            text = self.read(event)
        if text:
            text, self._separator = self._separator + text, ""
            self._text.append(text)
        return text

    def finish(self, origin: str, model: str) -> AIMessage:
        reply = self.reply
        if not (reply.ended or reply.stopped):
            raise EndedEarlyError
        replies = (message for message in self._history if isinstance(message, AIMessage))
        self._taken = {call.id for message in replies for call in message.tool_calls}
        with _as_malformed():
            native = Native(origin, self.items())
        return AIMessage(
            self.text,
            tool_calls=tuple(self.calls),
            native=native,
            model=reply.model or model,
            usage=reply.usage,
            is_cut_short=self.is_cut_short,
        )


@contextmanager
def _as_malformed() -> Iterator[None]:
    """Events stay plain JSON, so that no field is lost, and a wrong shape shows only in use."""
    try:
        yield
    except (AttributeError, LookupError, TypeError) as error:
        raise MalformedError(f"An event has an unexpected shape ({error!r})") from error
