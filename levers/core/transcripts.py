"""Past conversations, with OpenAI- or Anthropic-shaped messages."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec
from msgspec import Raw, Struct

from levers.core.conversation import (
    Message,
    ToolCall,
    TurnMessages,
    history_before_last,
    join_replies,
    readable,
    split_turns,
    succeeded_tools,
)
from levers.core.decision import Situation
from levers.core.tools import estimate_tokens
from levers.core.validation import unknown
from levers.core.wire.chat import CallEntry, Function
from levers.core.wire.decoding import MalformedError, as_id, as_name, check_values, decode
from levers.core.wire.messages import Block, read_blocks
from levers.core.wire.tool_list import ToolList, read_tools

_ROLES = ("user", "assistant", "tool", "function", "system", "developer")
_ESCAPE = re.compile(rb"\\\\|\\u([0-9a-fA-F]{4})")


class _Message(Struct):
    role: str
    content: str | list[Block] | None = None
    tool_calls: list[CallEntry] | None = None
    function_call: Function | None = None
    tool_call_id: str | None = None


class _Record(Struct):
    id: str | int | float | None = None
    messages: list[_Message] | None = None
    text: str | None = None
    tools: Raw = Raw(b"[]")


class _Sent(Struct, omit_defaults=True):
    """What a model is sent of a message. Logs add keys of their own, such as a timestamp."""

    role: str
    content: Raw = Raw()
    tool_calls: Raw = Raw()
    function_call: Raw = Raw()
    tool_call_id: Raw = Raw()


class _Sizes(Struct):
    messages: list[_Sent] | None = None
    system: Raw = Raw()  # Anthropic's shape keeps it apart from the messages.


_RECORD = msgspec.json.Decoder(_Record)
_SIZES = msgspec.json.Decoder(_Sizes)
Step = tuple[int, int, int, int]  # Its place; its prompt, system prompt and output, in tokens.


@dataclass(frozen=True, slots=True)
class Transcript:
    id: str | int | None
    turns: list[TurnMessages]
    tools: ToolList  # Empty unless the record lists its own.
    record: bytes = b""

    def steps(self) -> list[list[Step]]:
        """For each turn, the sizes of the model calls that it must have taken."""
        parts = decode(_SIZES, self.record)
        sizes = [_tokens_in(message) for message in parts.messages or ()]
        turns: list[list[Step]] = []
        place = 0
        system = prompt = _tokens_in(parts.system) if parts.system else 0
        for size, message in zip(sizes, decode(_RECORD, self.record).messages or (), strict=True):
            role = next(_read_messages([message]), Message("tool")).role
            if role == "user":
                turns.append([])
            elif role == "assistant" and turns:
                turns[-1].append((place, prompt, system, size))
                place += 1
            elif not turns:
                system += size
            prompt += size
        return turns or [[]]

    def last_situation(self) -> Situation:
        """What was known when the last user message arrived."""
        earlier = (message for turn in self.turns[:-1] for message in turn.rest)
        return Situation(
            readable(self.turns[-1].user),
            history_before_last(self.turns),
            succeeded=tuple(sorted(succeeded_tools(earlier))),
        )


def read_transcript(record: bytes) -> Transcript:
    """Read `{"id", "messages"}` or `{"text"}`. Raises MalformedError."""
    parsed = decode(_RECORD, check_values(record))
    if parsed.messages is not None:
        turns = split_turns(join_replies(_read_messages(parsed.messages)))
    elif parsed.text is not None:
        turns = [TurnMessages(parsed.text, [])]
    else:
        raise MalformedError("Expected a `messages` or a `text` field")
    if not turns:
        raise MalformedError("`messages` holds no user message")
    return Transcript(_as_id(parsed.id), turns, read_tools(bytes(parsed.tools)), record)


def _as_id(value: str | int | float | None) -> str | int | None:
    """pandas writes 3 as 3.0 once its column has a gap."""
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() else str(value)


def _tokens_in(part: _Sent | Raw) -> int:
    """The same however the file was indented, and whether or not it escapes other scripts."""
    compact = msgspec.json.format(msgspec.json.encode(part), indent=-1)
    spare = 0
    for digits in filter(None, _ESCAPE.findall(compact)):
        code = int(digits, 16)
        # In UTF-8, each half of a surrogate pair comes to two bytes.
        spare += len(r"\u0000") - (2 if 0xD800 <= code < 0xE000 else len(chr(code).encode()))
    return estimate_tokens(len(compact) - spare)


def _read_messages(messages: Iterable[_Message]) -> Iterator[Message]:
    for position, message in enumerate(messages):
        role, content = message.role.strip().lower(), message.content
        if role not in _ROLES:
            raise MalformedError(f"messages[{position}]: {unknown('role', message.role, _ROLES)}")
        blocks = content if isinstance(content, list) else [Block("text", content)]
        yield from read_blocks(role, blocks)
        if role in ("tool", "function"):
            yield Message("tool", answers=(as_id(message.tool_call_id),))
        calls = [entry.call for entry in message.tool_calls or ()]
        if message.function_call:
            calls.append(ToolCall("", as_name(message.function_call.name)))
        if not all(call.name for call in calls):
            raise MalformedError(f"messages[{position}]: a tool call has no `function.name`")
        if calls:
            yield Message("assistant", calls=tuple(calls))
