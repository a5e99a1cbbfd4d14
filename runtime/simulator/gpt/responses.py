"""An accepted Responses request and its reply."""

from collections.abc import Iterator

from runtime.simulator.answers import Answer, ToolCall
from runtime.simulator.cache import PromptCache, Usage
from runtime.simulator.errors import RequestError
from runtime.simulator.gpt.responses_request import Request, read_turn
from runtime.simulator.gpt.rules import REASONING_TOKENS, check_reasoning
from runtime.simulator.gpt.store import HistoryStore
from runtime.simulator.models import GPT_MODELS, find_model, undated
from runtime.simulator.wire import (
    Json,
    canonical,
    fragments,
    named_event,
    new_id,
    read,
    word_deltas,
)

_ID_LENGTH = 50
_INPUT_FIELD = {"function_call": "arguments", "custom_tool_call": "input"}


class ResponsesExchange:
    def __init__(self, body: Json, store: HistoryStore) -> None:
        self._body = body
        self._store = store
        self._request = request = read(body, Request)
        self._model = model = find_model(GPT_MODELS, request.model)
        check_reasoning(body, model, request.effort)
        self._history = self._stored_history() + request.items
        self.turn = read_turn(request, model, self._history)
        self.streams = bool(request.stream)
        reasons = model.reasoning != "never" and request.effort != "none"
        self._reasoning = REASONING_TOKENS if reasons else 0

    def output_tokens(self, answer: Answer) -> int:
        return answer.tokens + self._reasoning

    def bill(self, cache: PromptCache, now: float) -> Usage:
        request = self._request
        parallel = request.parallel_tool_calls is not False
        settings = [undated(request.model), parallel, request.effort, self._body.get("text")]
        tools = [tool for tool in request.tools or () if not tool.get("defer_loading")]
        parts = (*tools, request.instructions, *self._history)
        blocks = [canonical(part) for part in parts if part]
        return cache.bill_openai(settings, blocks, recent=self._model.recent, now=now)

    def document(self, answer: Answer, usage: Usage, now: float) -> Json:
        request = self._request
        response_id = new_id("resp_", _ID_LENGTH)
        output = list(self._output(answer))
        if request.store is not False:
            self._store.put(response_id, self._history + output)
        if request.conversation_id:
            self._store.put(request.conversation_id, self._history + output)
        return {
            "id": response_id,
            "object": "response",
            "created_at": int(now),
            "status": "completed",
            "error": None,
            "incomplete_details": None,
            "instructions": request.instructions,
            "model": request.model,
            "output": output,
            "parallel_tool_calls": request.parallel_tool_calls is not False,
            "previous_response_id": request.previous_response_id,
            "service_tier": "default",
            "text": self._body.get("text") or {"format": {"type": "text"}},
            "tool_choice": request.tool_choice or "auto",
            "tools": request.tools or [],
            "usage": self._usage(usage),
        }

    def events(self, document: Json) -> list[bytes]:
        numbered = enumerate(_events(document))
        return [named_event(event | {"sequence_number": number}) for number, event in numbered]

    def error_event(self, position: int) -> bytes:
        error = {"code": "server_error", "message": "Simulated server error.", "param": None}
        return named_event({"type": "error", **error, "sequence_number": position})

    def _stored_history(self) -> list[Json]:
        previous, conversation = self._request.previous_response_id, self._request.conversation_id
        if previous is None:
            return self._store.get(conversation or "") or []
        if conversation is not None:
            raise RequestError("previous_response_id and conversation exclude each other.")
        if (history := self._store.get(previous)) is None:
            raise RequestError(
                f"previous_response_id: no stored response {previous!r}.",
                code="previous_response_not_found",
                param="previous_response_id",
            )
        return history

    def _output(self, answer: Answer) -> Iterator[Json]:
        if self._reasoning:
            item: Json = {"id": new_id("rs_", _ID_LENGTH), "type": "reasoning", "summary": []}
            if "reasoning.encrypted_content" in (self._request.include or ()):
                item["encrypted_content"] = "simulated"
            yield item
        if answer.text or not answer.calls:
            yield {
                "id": new_id("msg_", _ID_LENGTH),
                "type": "message",
                "role": "assistant",
                "status": "completed",
                "content": [{"type": "output_text", "text": answer.text, "annotations": []}],
            }
        yield from map(_call_item, answer.calls)

    def _usage(self, usage: Usage) -> Json:
        return {
            "input_tokens": usage.prompt,
            "input_tokens_details": {
                "cached_tokens": usage.cache_read,
                "cache_write_tokens": usage.cache_write,
            },
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": min(self._reasoning, usage.output)},
            "total_tokens": usage.prompt + usage.output,
        }


def _call_item(call: ToolCall) -> Json:
    kind, prefix = ("custom_tool_call", "ctc_") if call.tool.free_text else ("function_call", "fc_")
    item = {
        "id": new_id(prefix, _ID_LENGTH),
        "type": kind,
        "status": "completed",
        "call_id": new_id("call_"),
        "name": call.tool.name,
        _INPUT_FIELD[kind]: call.arguments_text,
    }
    return item | {"namespace": call.tool.namespace} if call.tool.namespace else item


def _events(response: Json) -> Iterator[Json]:
    opening: Json = response | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": opening}
    yield {"type": "response.in_progress", "response": opening}
    for index, item in enumerate(response["output"]):
        empty, filling = _split(item)
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        for event in filling:
            yield event | {"item_id": item["id"], "output_index": index}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


def _split(item: Json) -> tuple[Json, list[Json]]:
    """The fields an item starts with, and the events that fill them."""
    if item["type"] == "reasoning":
        return {}, []
    if item["type"] == "message":
        events = [event | {"content_index": 0} for event in _text_events(item["content"][0])]
        return {"status": "in_progress", "content": []}, events
    field = _INPUT_FIELD[item["type"]]
    stem = f"response.{item['type']}_{field}"
    deltas = [{"type": f"{stem}.delta", "delta": part} for part in fragments(item[field])]
    done = {"type": f"{stem}.done", field: item[field]}
    return {"status": "in_progress", field: ""}, [*deltas, done]


def _text_events(part: Json) -> Iterator[Json]:
    yield {"type": "response.content_part.added", "part": part | {"text": ""}}
    for word in word_deltas(part["text"]):
        yield {"type": "response.output_text.delta", "delta": word, "logprobs": []}
    yield {"type": "response.output_text.done", "text": part["text"], "logprobs": []}
    yield {"type": "response.content_part.done", "part": part}
