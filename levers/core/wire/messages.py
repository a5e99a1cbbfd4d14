"""Anthropic Messages."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct

from levers.core.conversation import Message, ToolCall, join_replies
from levers.core.layout import lifetime_of
from levers.core.wire.base import Reply, Request, WireFormat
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
from levers.core.wire.messages_usage import UsageReport, read_usage
from levers.core.wire.tool_list import read_tools

_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
}


class Block(Part):
    id: Any = None
    name: Any = None
    signature: Any = None
    data: Any = None
    cache_control: Any = None
    to: Any = None
    tool_use_id: Any = None
    is_error: Any = None
    status: Any = None

    @property
    def seal(self) -> str:
        return as_text(self.data if self.type == "redacted_thinking" else self.signature)

    @property
    def is_success(self) -> bool:
        return not self.is_error and self.status in (None, "completed")


class _Message(Struct):
    role: str
    content: str | list[Block] | None = None


class _Metadata(Struct):
    user_id: Any = None


class _Thread(Struct):
    previous_message_id: Any = None


class _Fallback(Struct):
    model: Any = None


class _Request(Struct):
    model: str
    messages: list[_Message]
    tools: Raw = Raw(b"[]")
    tool_choice: dict[str, Any] | None = None
    system: str | list[Block] | None = None
    cache_control: Any = None
    thinking: Any = None
    stream: Any = None
    max_tokens: Any = None
    metadata: _Metadata | None = None
    thread: _Thread | None = None
    fallbacks: str | list[_Fallback] | None = None


class _Reply(Struct):
    id: Any = None
    model: Any = None
    content: list[Block] | None = None
    usage: UsageReport | None = None
    diagnostics: Any = None


class _Delta(Struct):
    text: str = ""
    thinking: str = ""
    partial_json: str = ""
    signature: str = ""


class _Event(Struct):
    type: str
    index: int = 0
    message: _Reply | None = None
    content_block: Block | None = None
    delta: _Delta | None = None
    usage: UsageReport | None = None


_REQUEST = msgspec.json.Decoder(_Request)
_REPLY = msgspec.json.Decoder(_Reply, strict=False)
_EVENT = msgspec.json.Decoder(_Event, strict=False)
_ANYTHING = msgspec.json.Decoder(float_hook=float)  # By itself it refuses 1e999.


def read_blocks(role: str, blocks: list[Block]) -> Iterator[Message]:
    """A user message that holds tool results does not start a turn."""
    if role == "assistant":
        calls = tuple(_call(block) for block in blocks if block.type == "tool_use")
        signature = next(filter(None, (block.seal for block in blocks)), "")
        yield Message("assistant", text_of(blocks), calls, signature)
    elif role == "user":
        results = [block for block in blocks if block.type == "tool_result"]
        answers = tuple(as_id(block.tool_use_id) for block in results if block.is_success)
        yield Message("tool" if results else "user", text_of(blocks), answers=answers)


def _call(block: Block) -> ToolCall:
    return ToolCall(as_id(block.id), as_name(block.name))


def _read_messages(messages: Iterable[_Message]) -> Iterator[Message]:
    for message in messages:
        if isinstance(message.content, list):
            yield from read_blocks(message.role, message.content)
        elif message.role in ("user", "assistant"):
            yield Message("user" if message.role == "user" else "assistant", message.content or "")


def _split_system(system: str | list[Block] | None) -> tuple[str, str, int]:
    """The text up to its last breakpoint, the text after, and that breakpoint's lifetime."""
    blocks = system if isinstance(system, list) else []
    end = max((n + 1 for n, block in enumerate(blocks) if block.cache_control), default=0)
    if not end:
        return text_of(system), "", 0
    return text_of(blocks[:end]), text_of(blocks[end:]), lifetime_of(blocks[end - 1].cache_control)


def _history_lifetime(request: _Request) -> int:
    latest = (m.content for m in request.messages[-3:] if isinstance(m.content, list))
    markers = [request.cache_control, *(block.cache_control for m in latest for block in m)]
    return max(map(lifetime_of, markers))


def _fallback_models(fallbacks: str | list[_Fallback] | None) -> tuple[str, ...]:
    if isinstance(fallbacks, str):
        return (fallbacks,)  # "default" leaves the choice to the provider, so it has no profile.
    return tuple(as_name(fallback.model) for fallback in fallbacks or ())


def _referenced_tools(body: bytes) -> tuple[str, ...]:
    """References nest in tool results, search results and tool-change messages."""
    if b'"tool_reference"' not in body:
        return ()
    names, waiting = set(), [decode(_ANYTHING, body)["messages"]]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting.extend(value)
        elif isinstance(value, dict):
            if value.get("type") == "tool_reference":
                names.add(as_name(value.get("tool_name", value.get("name"))))
            waiting.extend(value.values())
    return tuple(sorted(names))


class Messages(WireFormat):
    name = "messages"
    vendor = "anthropic"
    choose_no_tool = {"type": "none"}

    def read_request(self, body: bytes) -> Request:
        request = decode(_REQUEST, check_values(body))
        check_settings(tool_choice=request.tool_choice, thinking=request.thinking)
        choice, tools = request.tool_choice or {}, read_tools(bytes(request.tools))
        shared, rest, system_lifetime = _split_system(request.system)
        return Request(
            self,
            body,
            as_name(request.model),
            join_replies(_read_messages(request.messages)),
            tools,
            chosen=(as_name(choice["name"]),) if choice.get("name") else (),
            must_call=choice.get("type") == "any",
            tool_choice=request.tool_choice,
            thinking_enabled=is_enabled(request.thinking),
            streams=request.stream is True,
            warms_cache=request.max_tokens == 0,
            referenced=_referenced_tools(body),
            end_user=as_text(request.metadata and request.metadata.user_id),
            fallback_models=_fallback_models(request.fallbacks),
            has_inline_tools=any(
                block.type == "tool_addition"
                for message in request.messages
                if message.role == "system" and isinstance(message.content, list)
                for block in message.content
            ),
            has_system_messages=any(message.role == "system" for message in request.messages),
            system=shared,
            cached_settings=(rest, request.thinking, request.tool_choice),
            lifetimes=(
                max(map(lifetime_of, tools.breakpoints.values()), default=0),
                system_lifetime,
                _history_lifetime(request),
            ),
            in_thread=request.thread is not None,
            previous_response_id=as_text(request.thread and request.thread.previous_message_id),
        )

    def read_reply(self, body: bytes, reply: Reply) -> None:
        self._start(decode(_REPLY, body), reply)

    def read_event(self, data: bytes, reply: Reply) -> None:
        event = decode(_EVENT, data)
        if delta := event.delta:
            reply.add_text(delta.text)
            reply.output_chars += len(delta.thinking) + len(delta.partial_json)
            reply.signature = reply.signature or delta.signature
        elif event.content_block:
            self._add_block(event.index, event.content_block, reply)
        elif event.message:
            self._start(event.message, reply)
        elif event.type in ("message_stop", "error"):
            reply.ended, reply.failed = True, event.type == "error"
        if event.usage:
            read_usage(event.usage, reply)

    def _start(self, message: _Reply, reply: Reply) -> None:
        reply.id, reply.model = as_text(message.id), as_name(message.model)
        match message.diagnostics:
            case {"cache_miss_reason": {"type": reason}}:
                reply.cache_miss = as_name(reason)
        for index, block in enumerate(message.content or ()):
            self._add_block(index, block, reply)
        if message.usage:
            read_usage(message.usage, reply)

    def _add_block(self, index: int, block: Block, reply: Reply) -> None:
        if block.type == "tool_use":
            reply.set_call(index, _call(block))
        elif block.type == "fallback" and isinstance(block.to, dict):
            reply.model = as_name(block.to.get("model"))
        elif block.type == "text":
            reply.add_text("\n" + as_text(block.text))
        reply.signature = reply.signature or block.seal

    def choose_tool(self, request: Request, name: str) -> object:
        # The caller's `auto` may carry `disable_parallel_tool_use`.
        return (request.tool_choice or {}) | {"type": "tool", "name": name}

    def error_body(self, status: int, message: str) -> bytes:
        kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "api_error")
        return msgspec.json.encode({"type": "error", "error": {"type": kind, "message": message}})

    def error_event(self, message: str, status: int = 502) -> bytes:
        return b"event: error\ndata: %b\n\n" % self.error_body(status, message)


MESSAGES = Messages()
