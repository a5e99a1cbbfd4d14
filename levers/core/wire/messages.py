"""Anthropic Messages."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct

from levers.core.conversation import Message, ToolCall
from levers.core.usage import Usage
from levers.core.wire.base import Reply, Request, WireFormat, join_replies
from levers.core.wire.decoding import Part, as_name, as_text, decode, text_of
from levers.core.wire.tool_list import read_tools

_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    504: "timeout_error",
}


class Block(Part):
    id: Any = None
    name: Any = None
    signature: Any = None


class _Message(Struct):
    role: str
    content: str | list[Block] | None = None


class _Choice(Struct):
    type: str = "auto"
    name: str | None = None


class _Metadata(Struct):
    user_id: Any = None


class _Request(Struct):
    model: str
    messages: list[_Message]
    tools: Raw = Raw(b"[]")
    tool_choice: _Choice | None = None
    metadata: _Metadata | None = None
    thread: Any = None


class _CacheCreation(Struct):
    ephemeral_1h_input_tokens: int | None = None


class _ServerTools(Struct):
    web_search_requests: int | None = None


class _Usage(Struct):
    type: str | None = None
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation: _CacheCreation | None = None
    server_tool_use: _ServerTools | None = None
    service_tier: str | None = None
    speed: str | None = None
    iterations: "list[_Usage] | None" = None


class _Reply(Struct):
    id: str = ""
    model: str = ""
    content: list[Block] = []
    usage: _Usage | None = None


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
    usage: _Usage | None = None


_REQUEST = msgspec.json.Decoder(_Request)
_REPLY = msgspec.json.Decoder(_Reply)
_EVENT = msgspec.json.Decoder(_Event)
_ANYTHING = msgspec.json.Decoder()


def read_blocks(role: str, blocks: list[Block]) -> Iterator[Message]:
    """A user message that holds only tool results does not start a turn."""
    if role == "assistant":
        calls = tuple(_call(block) for block in blocks if block.type == "tool_use")
        signature = next((block.signature for block in blocks if block.signature), "")
        yield Message("assistant", text_of(blocks), calls, as_text(signature))
    elif role == "user":
        results = sum(block.type == "tool_result" for block in blocks)
        if results:
            yield Message("tool")
        if not results or any(block.type == "text" for block in blocks):
            yield Message("user", text_of(blocks))


def _call(block: Block) -> ToolCall:
    return ToolCall(as_text(block.id), as_name(block.name))


def _read_messages(messages: Iterable[_Message]) -> Iterator[Message]:
    for message in messages:
        if isinstance(message.content, list):
            yield from read_blocks(message.role, message.content)
        elif message.role in ("user", "assistant"):
            yield Message("user" if message.role == "user" else "assistant", message.content or "")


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


def _updated_usage(known: Usage | None, report: _Usage) -> Usage:
    """Each report is a running total: it replaces what it gives, and nulls change nothing."""
    given: dict[str, Any] = {
        "uncached": report.input_tokens,
        "cache_read": report.cache_read_input_tokens,
        "cache_write": report.cache_creation_input_tokens,
        "output": report.output_tokens,
        "cache_write_1h": report.cache_creation and report.cache_creation.ephemeral_1h_input_tokens,
        "web_searches": report.server_tool_use and report.server_tool_use.web_search_requests,
        "service_tier": report.service_tier,
        "speed": report.speed,
    }
    changes = {kind: count for kind, count in given.items() if count is not None}
    # Compaction is billed, but left out of the totals.
    for step in report.iterations or ():
        if step.type == "compaction":
            extra = _updated_usage(None, step)
            for kind in changes.keys() & {"uncached", "cache_read", "cache_write", "output"}:
                changes[kind] += getattr(extra, kind)
    return msgspec.structs.replace(known or Usage(), **changes)


class Messages(WireFormat):
    name = "messages"
    vendor = "anthropic"
    choose_no_tool = {"type": "none"}

    def read_request(self, body: bytes) -> Request:
        request = decode(_REQUEST, body)
        choice = request.tool_choice or _Choice()
        return Request(
            self,
            body,
            as_name(request.model),
            join_replies(_read_messages(request.messages)),
            read_tools(bytes(request.tools)),
            chosen=(as_name(choice.name),) if choice.name else (),
            must_call=choice.type == "any",
            referenced=_referenced_tools(body),
            end_user=as_text(request.metadata and request.metadata.user_id),
            in_thread=request.thread is not None,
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
            reply.usage = _updated_usage(reply.usage, event.usage)

    def _start(self, message: _Reply, reply: Reply) -> None:
        reply.id, reply.model = message.id, as_name(message.model)
        for index, block in enumerate(message.content):
            self._add_block(index, block, reply)
        if message.usage:
            reply.usage = _updated_usage(None, message.usage)

    def _add_block(self, index: int, block: Block, reply: Reply) -> None:
        if block.type == "tool_use":
            reply.calls[index] = _call(block)
        elif block.type == "text":
            reply.add_text("\n" + as_text(block.text))
        reply.signature = reply.signature or as_text(block.signature)

    def error_body(self, status: int, message: str) -> bytes:
        kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "api_error")
        return msgspec.json.encode({"type": "error", "error": {"type": kind, "message": message}})

    def error_event(self, message: str) -> bytes:
        return b"event: error\ndata: %b\n\n" % self.error_body(502, message)


MESSAGES = Messages()
