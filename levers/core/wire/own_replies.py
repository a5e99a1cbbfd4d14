"""Replies that the gateway gives in the model's place, as each official SDK expects them."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from levers.core.wire.base import Request

# How the ids of such a reply start.
OWN_RESPONSE, OWN_ITEM = "resp_levers", "msg_levers"
Json = dict[str, Any]


class OwnReply(NamedTuple):
    document: Json
    events: bytes

    def body(self, request: Request) -> bytes:
        return self.events if request.streams else msgspec.json.encode(self.document)


def own_reply(request: Request, text: str, unique: str, now: float) -> OwnReply:
    write = {"messages": _message, "chat": _completion, "responses": _response}
    return write[request.format.name](request, text, unique, int(now))


def _named(events: Iterable[Json]) -> bytes:
    frame = b"event: %b\ndata: %b\n\n"
    return b"".join(frame % (e["type"].encode(), msgspec.json.encode(e)) for e in events)


def _message(request: Request, text: str, unique: str, now: int) -> OwnReply:
    usage = {"input_tokens": 0, "output_tokens": 0}
    ending = {"stop_reason": "end_turn", "stop_sequence": None}
    head = {"id": OWN_ITEM + unique, "type": "message", "role": "assistant"}
    start: Json = head | {"model": request.model, "content": [], "usage": usage}
    events: list[Json] = [
        {"type": "message_start", "message": start | dict.fromkeys(ending)},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]
    return OwnReply(start | ending | {"content": [{"type": "text", "text": text}]}, _named(events))


def _completion(request: Request, text: str, unique: str, now: int) -> OwnReply:
    head: Json = {"id": f"chatcmpl-levers{unique}", "created": now, "model": request.model}
    message = {"role": "assistant", "content": text}
    usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
    ]
    if request.wants_stream_usage:
        chunks.append({"choices": [], "usage": usage})
    lines = [msgspec.json.encode(head | {"object": "chat.completion.chunk"} | c) for c in chunks]
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return OwnReply(
        head | {"object": "chat.completion", "choices": [choice], "usage": usage},
        b"".join(b"data: %b\n\n" % line for line in [*lines, b"[DONE]"]),
    )


def _response(request: Request, text: str, unique: str, now: int) -> OwnReply:
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"id": OWN_ITEM + unique, "type": "message", "role": "assistant", "status": "completed"}
    response = {
        "id": OWN_RESPONSE + unique,
        "object": "response",
        "created_at": now,
        "status": "completed",
        "model": request.model,
        "output": [item | {"content": [part]}],
        "previous_response_id": request.previous_response_id or None,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 0,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 0,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 0,
        },
    }
    events = (
        {"type": f"response.{kind}", "sequence_number": number} | fields
        for number, (kind, fields) in enumerate(_response_events(response))
    )
    return OwnReply(response, _named(events))


def _response_events(response: Json) -> Iterator[tuple[str, Json]]:
    [item] = response["output"]
    [part] = item["content"]
    unfinished: Json = {"status": "in_progress"}
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    yield "created", {"response": response | unfinished | {"output": [], "usage": None}}
    yield "output_item.added", {"output_index": 0, "item": item | unfinished | {"content": []}}
    yield "content_part.added", place | {"part": part | {"text": ""}}
    yield "output_text.delta", place | {"delta": part["text"], "logprobs": []}
    yield "output_text.done", place | {"text": part["text"], "logprobs": []}
    yield "content_part.done", place | {"part": part}
    yield "output_item.done", {"output_index": 0, "item": item}
    yield "completed", {"response": response}
