"""A conversation in one shape, whatever format it arrived in, and its division into turns."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from levers.core.masking import mask

# Everything a decision reads is stored with its turn, so these bound both time and storage.
REMEMBERED_TURNS = 6
MAX_MESSAGE_CHARS = 50_000
MAX_EARLIER_MESSAGE_CHARS = 4_000
MAX_REPLY_CHARS = 600


class ToolCall(Struct, frozen=True):
    id: str
    name: str


class Message(Struct):
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    signature: str = ""

    def followed_by(self, more: "Message") -> "Message":
        """Join the parts of one reply, which Responses sends as separate items."""
        text = "\n".join(filter(None, (self.text, more.text)))
        return Message(self.role, text, self.calls + more.calls, self.signature or more.signature)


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


def readable(text: str) -> str | None:
    """A user message as decisions see it: masked, or None if it is too long to judge."""
    return mask(text) if len(text) <= MAX_MESSAGE_CHARS else None


def reply_ending(text: str) -> str:
    """The masked end of a reply, which is where it asks the user for something."""
    # Cut wide before masking and narrow after, so the cut never leaves half a secret.
    return mask(text[-10 * MAX_REPLY_CHARS :])[-MAX_REPLY_CHARS:]


class TurnMessages(Struct):
    """One user message and all that follows it, up to the next."""

    user: str
    rest: list[Message]

    @property
    def called(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(call.name for message in self.rest for call in message.calls))

    @property
    def reply(self) -> str:
        return next((message.text for message in reversed(self.rest) if message.text), "")

    def remembered(self) -> Exchange:
        return Exchange.of(readable(self.user), reply_ending(self.reply), self.called)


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
