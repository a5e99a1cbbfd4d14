"""An accepted Messages request and its reply."""

from collections.abc import Iterator, Mapping

from runtime.simulator.answers import Answer, Turn
from runtime.simulator.cache import PromptCache, Usage
from runtime.simulator.errors import RequestError
from runtime.simulator.messages.headers import BINDING_CONTROLS, Betas, read_version
from runtime.simulator.messages.history import check_history
from runtime.simulator.messages.prompt import Rendering
from runtime.simulator.messages.request import Request, check_fields, check_forcing, check_thinking
from runtime.simulator.messages.toolbox import Toolbox
from runtime.simulator.models import CLAUDE_MODELS, find_model
from runtime.simulator.wire import (
    Json,
    count_tokens,
    encode,
    fragments,
    named_event,
    new_id,
    read,
    text_of,
    word_deltas,
)

_THOUGHT = "Simulated reasoning about the request."


class MessagesExchange:
    def __init__(self, body: Json, headers: Mapping[str, str], *, counting: bool = False) -> None:
        version = read_version(headers)
        self._betas = betas = Betas(headers)
        self._request = request = read(body, Request)
        if request.max_tokens is None and not counting:
            raise RequestError("max_tokens: this field is required.")
        self._model = model = find_model(CLAUDE_MODELS, request.model)
        check_fields(body, version, betas)
        check_thinking(request, model, betas)
        check_forcing(request, model)
        check_history(request, model, betas)
        toolbox = Toolbox(request.tools or [], betas)
        self._rendering = Rendering(request, model, toolbox)

        users = [message for message in request.messages if message.role == "user"]
        self.turn = Turn(
            user_text=next(filter(None, (text_of(user.content) for user in reversed(users))), ""),
            after_results=bool(users) and users[-1].holds("tool_result"),
            declared=list(toolbox.declared.values()),
            callable=toolbox.callable_under(request),
            must_call=request.forces,
        )
        self.streams = request.stream
        self.prompt_tokens = self._rendering.prompt.tokens
        self._thinking = request.thinking_on(model)
        self._thinks = self._thinking.is_on and (model.thinks_when_forced or not request.forces)

    def output_tokens(self, answer: Answer) -> int:
        if self._request.max_tokens == 0:
            return 0
        return answer.tokens + (count_tokens(len(_THOUGHT)) if self._thinks else 0)

    def bill(self, cache: PromptCache, now: float) -> Usage:
        prompt, breakpoints = self._rendering.prompt, self._rendering.breakpoints
        return cache.bill_anthropic(prompt, breakpoints, self._model.cache_minimum, now)

    def document(self, answer: Answer, usage: Usage, now: float) -> Json:
        warming = self._request.max_tokens == 0
        stop_reason = "tool_use" if answer.calls else "end_turn"
        message = {
            "id": new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": self._request.model,
            "content": [] if warming else list(self._blocks(answer)),
            "stop_reason": "max_tokens" if warming else stop_reason,
            "stop_sequence": None,
            "usage": _usage(usage),
        }
        if BINDING_CONTROLS in self._betas.names:
            message["input_transformations"] = [
                {"type": "thinking_dropped", "path": path, "reason": "prefix_binding_mismatch"}
                for path in self._rendering.signer.dropped
            ]
        return message

    def events(self, document: Json) -> list[bytes]:
        return [named_event(event) for event in _events(document)]

    def error_event(self, position: int) -> bytes:
        return named_event(RequestError("Simulated overload.", status=529).for_anthropic())

    def _blocks(self, answer: Answer) -> Iterator[Json]:
        if self._thinks:
            thought = "" if self._thinking.display == "omitted" else _THOUGHT
            signature = self._rendering.signer.sign(thought)
            yield {"type": "thinking", "thinking": thought, "signature": signature}
        if answer.text:
            yield {"type": "text", "text": answer.text}
        for call in answer.calls:
            yield {
                "type": "tool_use",
                "id": new_id("toolu_"),
                "name": call.tool.name,
                "input": call.arguments,
            }


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.uncached,
        "cache_creation_input_tokens": usage.cache_write,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation": {
            "ephemeral_5m_input_tokens": usage.cache_write - usage.cache_write_1h,
            "ephemeral_1h_input_tokens": usage.cache_write_1h,
        },
        "output_tokens": usage.output,
        "service_tier": "standard",
    }


def _events(message: Json) -> Iterator[Json]:
    usage = message["usage"]
    opening_usage = usage | {"output_tokens": min(1, usage["output_tokens"])}
    opening: Json = message | {"content": [], "stop_reason": None, "usage": opening_usage}
    yield {"type": "message_start", "message": opening}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        empty, deltas = _split(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {name: count for name, count in usage.items() if name.endswith("_tokens")},
    }
    yield {"type": "message_stop"}


def _split(block: Json) -> tuple[Json, list[Json]]:
    """The fields a block starts with, and the deltas that fill them."""
    if block["type"] == "tool_use":
        parts = fragments(encode(block["input"]).decode())
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in parts]
    kind = block["type"]
    deltas = [{"type": f"{kind}_delta", kind: word} for word in word_deltas(block[kind])]
    if kind == "text":
        return {"text": ""}, deltas
    signature = {"type": "signature_delta", "signature": block["signature"]}
    return {"thinking": "", "signature": ""}, [*deltas, signature]
