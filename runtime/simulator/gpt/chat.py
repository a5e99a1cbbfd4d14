"""An accepted Chat Completions request and its reply."""

from collections.abc import Iterator

from runtime.simulator.answers import Answer, ToolCall
from runtime.simulator.cache import PromptCache, Usage
from runtime.simulator.errors import RequestError
from runtime.simulator.gpt.chat_request import Request, read_turn
from runtime.simulator.gpt.rules import REASONING_TOKENS, check_reasoning
from runtime.simulator.models import GPT_MODELS, find_model, undated
from runtime.simulator.wire import Json, canonical, data_event, fragments, new_id, read, word_deltas

_CACHED_SETTINGS = ("reasoning_effort", "response_format", "verbosity")
_INPUT_FIELD = {"function": "arguments", "custom": "input"}


class ChatExchange:
    def __init__(self, body: Json) -> None:
        self._body = body
        self._request = request = read(body, Request)
        self._model = model = find_model(GPT_MODELS, request.model)
        check_reasoning(body, model, request.reasoning_effort)
        self.turn = read_turn(request, model)
        self.streams = bool(request.stream)
        self._reasoning = REASONING_TOKENS if model.reasons_at(request.reasoning_effort) else 0

    def output_tokens(self, answer: Answer) -> int:
        return answer.tokens + self._reasoning

    def bill(self, cache: PromptCache, now: float) -> Usage:
        request = self._request
        settings = [undated(request.model), request.parallel_tool_calls is not False]
        settings += [self._body.get(name) for name in _CACHED_SETTINGS]
        blocks = [canonical(part) for part in (*(request.tools or ()), *self._body["messages"])]
        return cache.bill_openai(settings, blocks, recent=self._model.recent, now=now)

    def document(self, answer: Answer, usage: Usage, now: float) -> Json:
        message: Json = {"role": "assistant", "content": answer.text, "refusal": None}
        if answer.calls:
            message["content"] = answer.text or None
            message["tool_calls"] = [_tool_call(call) for call in answer.calls]
        finish = "tool_calls" if answer.calls else "stop"
        return {
            "id": new_id("chatcmpl-", 29),
            "object": "chat.completion",
            "created": int(now),
            "model": self._request.model,
            "service_tier": "default",
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": self._usage(usage),
        }

    def events(self, document: Json) -> list[bytes]:
        (choice,) = document["choices"]
        options = self._request.stream_options
        with_usage = options is not None and options.include_usage
        head = document | {"object": "chat.completion.chunk", "usage": None}
        if not with_usage:
            del head["usage"]
        steps = [(delta, None) for delta in _deltas(choice["message"])]
        chunks = [
            head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
            for delta, finish in [*steps, ({}, choice["finish_reason"])]
        ]
        if with_usage:
            chunks.append(head | {"choices": [], "usage": document["usage"]})
        return [*map(data_event, chunks), b"data: [DONE]\n\n"]

    def error_event(self, position: int) -> bytes:
        return data_event(RequestError("Simulated server error.", status=500).for_openai())

    def _usage(self, usage: Usage) -> Json:
        details = {"cached_tokens": usage.cache_read}
        if self._model.recent or usage.cache_write:
            details["cache_write_tokens"] = usage.cache_write
        return {
            "prompt_tokens": usage.prompt,
            "completion_tokens": usage.output,
            "total_tokens": usage.prompt + usage.output,
            "prompt_tokens_details": details,
            "completion_tokens_details": {"reasoning_tokens": min(self._reasoning, usage.output)},
        }


def _tool_call(call: ToolCall) -> Json:
    kind = "custom" if call.tool.free_text else "function"
    details = {"name": call.tool.name, _INPUT_FIELD[kind]: call.arguments_text}
    return {"id": new_id("call_"), "type": kind, kind: details}


def _deltas(message: Json) -> Iterator[Json]:
    yield {"role": "assistant", "content": None if message["content"] is None else ""}
    for word in word_deltas(message["content"] or ""):
        yield {"content": word}
    for index, call in enumerate(message.get("tool_calls", ())):
        kind = call["type"]
        field = _INPUT_FIELD[kind]
        yield {"tool_calls": [call | {"index": index, kind: call[kind] | {field: ""}}]}
        for fragment in fragments(call[kind][field]):
            yield {"tool_calls": [{"index": index, kind: {field: fragment}}]}
