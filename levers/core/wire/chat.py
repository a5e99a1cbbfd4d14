"""OpenAI Chat Completions."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct

from levers.core.conversation import Message, ToolCall, join_replies
from levers.core.wire.base import Reply, Request
from levers.core.wire.decoding import (
    Part,
    as_id,
    as_name,
    as_text,
    check_settings,
    check_values,
    decode,
    is_enabled,
    text_of,
)
from levers.core.wire.openai import (
    InputDetails,
    OpenAIFormat,
    ToolChoice,
    chosen_tools,
    split_usage,
    system_text,
)
from levers.core.wire.tool_list import read_tools


class Function(Struct):
    name: str | None = None
    arguments: Any = None


class CallEntry(Struct):
    index: int | None = None
    id: Any = None
    function: Function | None = None
    custom: Function | None = None

    @property
    def call(self) -> ToolCall:
        target = self.function or self.custom
        return ToolCall(as_id(self.id), as_name(target and target.name))


class _Delta(Struct, kw_only=True):
    content: str | list[Part] | None = None
    tool_calls: list[CallEntry] | None = None
    function_call: Function | None = None  # What `functions`, the older `tools`, gives.

    @property
    def entries(self) -> list[CallEntry]:
        older = [CallEntry(-1, function=self.function_call)] if self.function_call else []
        return (self.tool_calls or []) + older


class _Message(_Delta):
    role: str
    tool_call_id: Any = None


class _Request(Struct):
    model: str
    messages: list[_Message]
    tools: Raw = Raw(b"[]")
    tool_choice: ToolChoice = None
    thinking: Any = None
    reasoning_effort: Any = None
    stream: Any = None
    stream_options: dict[str, Any] | None = None
    safety_identifier: Any = None
    user: Any = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: InputDetails | None = None


class _Choice(Struct):
    index: int | None = None
    message: _Delta | None = None
    delta: _Delta | None = None
    finish_reason: str | None = None


class _Completion(Struct):
    """A whole reply, or one chunk of a stream."""

    id: str | None = None
    model: str | None = None
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    service_tier: str | None = None
    error: Any = None


_REQUEST = msgspec.json.Decoder(_Request)
_COMPLETION = msgspec.json.Decoder(_Completion, strict=False)


def _read_messages(messages: Iterable[_Message]) -> Iterator[Message]:
    for message in messages:
        if message.role == "user":
            yield Message("user", text_of(message.content))
        elif message.role == "assistant":
            calls = tuple(entry.call for entry in message.entries)
            yield Message("assistant", text_of(message.content), calls)
        elif message.role in ("tool", "function"):
            yield Message("tool", answers=(as_id(message.tool_call_id),))


def _add_delta(choice: int, delta: _Delta, reply: Reply) -> None:
    if delta.content and choice == 0:
        reply.add_text(text_of(delta.content))
    for entry in delta.entries:
        call, slot = entry.call, (choice, entry.index)
        known = reply.calls.get(slot)
        if known and call.name and (entry.index is None or call.id not in ("", known.id)):
            # Some servers give every call the same index, or none.
            reply.calls = {len(reply.calls) if k == slot else k: v for k, v in reply.calls.items()}
        elif known:
            # A name may come in pieces, or be repeated whole with each piece of the arguments.
            rest = "" if call.name == known.name else call.name
            call = ToolCall(known.id or call.id, as_name(known.name + rest))
        reply.set_call(slot, call)
        reply.output_chars += len(as_text(entry.function and entry.function.arguments))


class Chat(OpenAIFormat):
    name = "chat"

    def read_request(self, body: bytes) -> Request:
        request = decode(_REQUEST, check_values(body))
        check_settings(tool_choice=request.tool_choice, reasoning_effort=request.reasoning_effort)
        return Request(
            self,
            body,
            as_name(request.model),
            join_replies(_read_messages(request.messages)),
            read_tools(bytes(request.tools)),
            chosen=chosen_tools(request.tool_choice),
            must_call=request.tool_choice == "required",
            tool_choice=request.tool_choice,
            # A proxy that serves Claude through this format turns an effort into thinking.
            thinking_enabled=is_enabled(request.thinking)
            or request.reasoning_effort not in (None, "none"),
            streams=request.stream is True,
            system=system_text((m.role, text_of(m.content)) for m in request.messages),
            cached_settings=request.reasoning_effort,
            wants_stream_usage=bool((request.stream_options or {}).get("include_usage")),
            end_user=as_text(request.safety_identifier or request.user),
        )

    def read_reply(self, body: bytes, reply: Reply) -> None:
        completion = decode(_COMPLETION, body)
        if not reply.id:
            reply.id, reply.model = completion.id or "", as_name(completion.model)
        for choice in completion.choices or ():
            if choice.message and not choice.delta:
                for position, entry in enumerate(choice.message.tool_calls or ()):
                    entry.index = position  # These calls are whole, whatever index they carry.
            if delta := choice.delta or choice.message:
                _add_delta(choice.index or 0, delta, reply)
            reply.stopped |= bool(choice.finish_reason)
        if usage := completion.usage:
            counted = split_usage(
                usage.prompt_tokens or 0,
                usage.prompt_tokens_details,
                usage.completion_tokens or 0,
                completion.service_tier,
            )
            reply.set_usage(counted)
        if completion.error:
            reply.ended = reply.failed = True

    def read_event(self, data: bytes, reply: Reply) -> None:
        self.read_reply(data, reply)

    def choose_tool(self, request: Request, name: str) -> object:
        kind = request.tools.forceable[name]
        return {"type": kind, kind: {"name": name}}

    def error_event(self, message: str, status: int = 502) -> bytes:
        return b"data: %b\n\n" % self.error_body(status, message)


CHAT = Chat()
