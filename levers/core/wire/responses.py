"""OpenAI Responses."""

from collections.abc import Iterable, Iterator
from io import StringIO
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
    text_of,
)
from levers.core.wire.openai import (
    InputDetails,
    OpenAIFormat,
    ToolChoice,
    chosen_tools,
    error_object,
    split_usage,
    system_text,
)
from levers.core.wire.tool_list import read_tools

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "error")


class _Item(Struct):
    type: str | None = None
    role: str | None = None
    content: str | list[Part] | dict[str, Any] | None = None
    call_id: Any = None
    name: Any = None
    namespace: Any = None

    @property
    def text(self) -> str:
        return "" if isinstance(self.content, dict) else text_of(self.content)

    @property
    def call(self) -> ToolCall | None:
        if self.type not in ("function_call", "custom_tool_call"):
            return None
        # A namespace is one entry in `tools`, so that is the tool which was used.
        member = as_name(self.namespace and self.name)
        return ToolCall(as_id(self.call_id), as_name(self.namespace or self.name), member)


class _Conversation(Struct):
    id: str


class _Request(Struct):
    model: str | None = None  # A stored prompt can supply it.
    input: str | list[_Item] | None = None
    tools: Raw = Raw(b"[]")
    tool_choice: ToolChoice = None
    previous_response_id: str | None = None
    conversation: str | _Conversation | None = None
    instructions: Any = None
    reasoning: Any = None
    stream: Any = None
    safety_identifier: Any = None
    user: Any = None


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: InputDetails | None = None


class _Response(Struct):
    id: str = ""
    model: str | None = None
    status: str | None = None
    output: list[_Item] | None = None
    usage: _Usage | None = None
    service_tier: str | None = None
    prompt_cache_diagnostics: Any = None


class _Event(Struct):
    type: str = "error"
    delta: Any = None
    item: _Item | None = None
    response: _Response | None = None


_REQUEST = msgspec.json.Decoder(_Request)
_RESPONSE = msgspec.json.Decoder(_Response, strict=False)
_EVENT = msgspec.json.Decoder(_Event, strict=False)


def _read_items(items: Iterable[_Item]) -> Iterator[Message]:
    for item in items:
        if item.role == "user":
            yield Message("user", item.text)
        elif item.role == "assistant":
            yield Message("assistant", item.text)
        elif call := item.call:
            yield Message("assistant", calls=(call,))
        elif item.type and item.type.endswith(("_call_output", "_approval_response")):
            yield Message("tool", answers=(as_id(item.call_id),))


def _read_response(response: _Response, reply: Reply) -> None:
    reply.id, reply.model = response.id, as_name(response.model)
    reply.failed = response.status == "failed"
    match response.prompt_cache_diagnostics:
        case {"type": "cache_miss", "reason": reason}:
            reply.cache_miss = as_name(reason)
    if response.output:
        reply.text = StringIO()
        for item in response.output:
            if call := item.call:
                reply.set_call(call, call)  # Not by id, which some servers repeat.
            elif item.type == "message":
                reply.add_text("\n" + item.text)
    if usage := response.usage:
        usage_without_fees = split_usage(
            usage.input_tokens or 0,
            usage.input_tokens_details,
            usage.output_tokens or 0,
            response.service_tier,
        )
        searches = sum(item.type == "web_search_call" for item in response.output or ())
        reply.set_usage(msgspec.structs.replace(usage_without_fees, web_searches=searches))


class Responses(OpenAIFormat):
    name = "responses"

    def read_request(self, body: bytes) -> Request:
        request = decode(_REQUEST, check_values(body))
        check_settings(tool_choice=request.tool_choice, reasoning=request.reasoning)
        items, stored = request.input, request.conversation
        if isinstance(items, str):
            items = [_Item(role="user", content=items)]
        return Request(
            self,
            body,
            as_name(request.model),
            join_replies(_read_items(items or ())),
            read_tools(bytes(request.tools)),
            chosen=chosen_tools(request.tool_choice),
            must_call=request.tool_choice == "required",
            tool_choice=request.tool_choice,
            thinking_enabled=bool(request.reasoning),  # Where a proxy serves Claude.
            streams=request.stream is True,
            system=as_text(request.instructions)
            + system_text((item.role, item.text) for item in items or ()),
            cached_settings=request.reasoning,
            end_user=as_text(request.safety_identifier or request.user),
            has_inline_tools=any(item.type == "additional_tools" for item in items or ()),
            previous_response_id=request.previous_response_id or "",
            stored_conversation_id=stored.id if isinstance(stored, _Conversation) else stored or "",
        )

    def read_reply(self, body: bytes, reply: Reply) -> None:
        _read_response(decode(_RESPONSE, body), reply)

    def read_event(self, data: bytes, reply: Reply) -> None:
        event = decode(_EVENT, data)
        if event.type == "response.output_text.delta":
            reply.add_text(as_text(event.delta))
        elif event.delta:
            reply.output_chars += len(as_text(event.delta))
        elif event.item and (call := event.item.call):
            reply.set_call(call, call)
        elif event.response:
            _read_response(event.response, reply)
        if event.type in _LAST_EVENTS:
            reply.ended = True
            reply.failed |= event.type in ("error", "response.failed")

    def choose_tool(self, request: Request, name: str) -> object:
        return {"type": request.tools.forceable[name], "name": name}

    def error_event(self, message: str, status: int = 502) -> bytes:
        # The flat fields are the documented event; the nested object is what makes the SDK raise.
        error = error_object(status, message)
        event = error | {"type": "error", "code": error["type"], "error": error}
        return b"event: error\ndata: %b\n\n" % msgspec.json.encode(event)


RESPONSES = Responses()
