"""A conversation in one shape, whatever format it arrived in, and its division into turns."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from levers.core.masking import mask

# Everything a decision reads is stored with its turn, so these bound both time and storage.
REMEMBERED_TURNS = 6
MAX_MESSAGE_CHARS = 50_000
MAX_EARLIER_MESSAGE_CHARS = 4_000
MAX_REPLY_CHARS = 600


class ToolCall(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    member: str = ""  # The tool that was called, where `name` is the namespace that holds it.


class Message(Struct):
    role: Literal["user", "assistant", "tool"]
    text: str = ""  # For `tool`, what the client put beside the results; never a result itself.
    calls: tuple[ToolCall, ...] = ()
    signature: str = ""
    answers: tuple[str, ...] = ()  # For `tool`, the ids of the calls that succeeded.


def join_replies(messages: Iterable[Message]) -> list[Message]:
    """Make one message of each run of assistant messages, as Responses sends a reply in parts."""
    joined: list[Message] = []
    for role, run in groupby(messages, attrgetter("role")):
        parts = list(run)
        if role == "assistant" and len(parts) > 1:
            text = "\n".join(part.text for part in parts if part.text)
            calls = tuple(call for part in parts for call in part.calls)
            signature = next((part.signature for part in parts if part.signature), "")
            parts = [Message(role, text, calls, signature)]
        joined += parts
    return joined


def succeeded_tools(messages: Iterable[Message], awaited: Iterable[ToolCall] = ()) -> set[str]:
    """The tools that have given a successful result. `awaited` were called before `messages`."""
    calls, succeeded = {call.id: call for call in awaited}, set()
    for message in messages:
        for call in message.calls:
            calls[call.id] = call  # Some servers use an id again in a later reply.
        for call_id in message.answers:
            if answered := calls.get(call_id):
                succeeded.add(answered.member or answered.name)
    return succeeded


class Exchange(Struct, frozen=True, omit_defaults=True):
    """What is remembered of a finished turn. `user` is None when it is unknown or too long."""

    user: str | None
    reply: str = ""
    called: tuple[str, ...] = ()

    @classmethod
    def of(cls, user: str | None, reply: str, called: Sequence[str]) -> "Exchange":
        """Build one from text that is already masked."""
        fits = user is not None and len(user) <= MAX_EARLIER_MESSAGE_CHARS
        return cls(user if fits else None, reply, tuple(called))


def readable(text: str, limit: int = MAX_MESSAGE_CHARS) -> str | None:
    """A user message as decisions see it: masked, or None if it is too long to judge."""
    return mask(text) if len(text) <= limit else None


def reply_ending(text: str) -> str:
    """The masked end of a reply, which is where it asks the user for something."""
    # Masked before it is cut, or half a secret would no longer look like one.
    return (readable(text) or "")[-MAX_REPLY_CHARS:]


class TurnMessages(Struct):
    """One user message and all that follows it, up to the next."""

    user: str
    rest: list[Message]

    @property
    def called(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(call.name for message in self.rest for call in message.calls))

    @property
    def reply(self) -> str:
        replies = (m.text for m in reversed(self.rest) if m.text and m.role == "assistant")
        return next(replies, "")

    @property
    def asides(self) -> list[str]:
        """Text that came with tool results: a harness's reminder, or the user cutting in."""
        return [message.text for message in self.rest if message.text and message.role == "tool"]

    def remembered(self) -> Exchange:
        said = readable("\n".join([self.user, *self.asides]), MAX_EARLIER_MESSAGE_CHARS)
        return Exchange(said, reply_ending(self.reply), self.called)


def split_turns(messages: Sequence[Message]) -> list[TurnMessages]:
    turns: list[TurnMessages] = []
    for message in messages:
        if message.role == "user":
            turns.append(TurnMessages(message.text, []))
        elif turns:
            turns[-1].rest.append(message)
    return turns


def history_before_last(turns: Sequence[TurnMessages]) -> tuple[Exchange, ...]:
    return tuple(turn.remembered() for turn in turns[-REMEMBERED_TURNS - 1 : -1])


def storable_id(conversation_id: str) -> str:
    """At most 200 characters, and still different for ids that differ only further on."""
    if len(conversation_id) <= 200:
        return conversation_id
    return f"{conversation_id[:180]}…{hashlib.sha256(conversation_id.encode()).hexdigest()[:19]}"
