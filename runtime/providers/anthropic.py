"""Anthropic's Messages API."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set

from levers.core.roles import ModelConfig
from levers.core.wire import MESSAGES
from runtime.providers.base import Prompt
from runtime.providers.messages import HumanMessage, Message
from runtime.providers.reading import DeclinedError, Json, Reader, read_arguments
from runtime.providers.rendering import (
    NO_REPLY,
    PastCall,
    PastReply,
    describe_tool,
    pair_results,
    user_texts,
    without_empty,
)
from runtime.providers.sdk import Api, SdkProvider

_ROOM_TO_ANSWER = 8192
_BREAKPOINT = {"type": "ephemeral"}
_THINKING = ("thinking", "redacted_thinking")
_LIMITS = ("max_tokens", "model_context_window_exceeded")


def _write_request(prompt: Prompt, config: ModelConfig, origin: str) -> Json:
    thinking = config.thinking
    budget = (thinking and thinking.budget_tokens) or 0
    return without_empty(
        model=config.model_name,
        max_tokens=config.max_tokens or _ROOM_TO_ANSWER + budget,
        thinking=thinking and thinking.model_dump(exclude_none=True),
        output_config=without_empty(effort=config.effort),
        tools=[describe_tool(tool, "input_schema") for tool in prompt.tools],
        tool_choice=prompt.tools and _tool_choice(prompt),
        # Its own breakpoint lets conversations share it, and outlasts a new `tool_choice`.
        system=prompt.system.strip() and [_text(prompt.system) | {"cache_control": _BREAKPOINT}],
        messages=list(_messages(prompt, origin)),
        cache_control=_BREAKPOINT,
        metadata=without_empty(user_id=prompt.end_user),
        stream=True,
    )


def _tool_choice(prompt: Prompt) -> object:
    if prompt.force:
        return {"type": "tool", "name": prompt.force}
    return prompt.forbid_calls and MESSAGES.choose_no_tool


def _messages(prompt: Prompt, origin: str) -> Iterator[Json]:
    """The API joins neighbouring user messages itself, so an earlier one is never reopened."""
    listed = {tool.name for tool in prompt.tools}
    for entry in pair_results(prompt.messages, origin):
        if isinstance(entry, HumanMessage):
            yield {"role": "user", "content": [_text(text) for text in user_texts(entry)]}
            continue
        yield {"role": "assistant", "content": _reply_blocks(entry, listed)}
        if entry.calls:
            results = [_result(call) for call in entry.calls if call.name in listed]
            told = [_told_result(call) for call in entry.calls if call.name not in listed]
            yield {"role": "user", "content": results + told}  # Results must precede any text.


def _reply_blocks(reply: PastReply, listed: Set[str]) -> list[Json]:
    items = reply.own_items
    if items is None:
        items = [_text(reply.text), *({"type": "tool_use", "id": call.id} for call in reply.calls)]
    calls = iter(reply.calls)
    blocks = [
        _call(item, next(calls), listed) if item["type"] == "tool_use" else item
        for item in items
        if item["type"] != "text" or item["text"].strip()
    ]
    if not blocks or blocks[-1]["type"] in _THINKING:
        blocks.append(_text(NO_REPLY))
    return blocks


def _call(block: Json, call: PastCall, listed: Set[str]) -> Json:
    if call.name in listed:
        is_intact = isinstance(block.get("input"), dict)
        return block if is_intact else block | {"name": call.name, "input": call.arguments}
    # The API may refuse a history that calls a tool which is not in the request.
    return _text(f"[Called the tool {call.name!r} with {call.arguments_text}]")


def _result(call: PastCall) -> Json:
    block = {"type": "tool_result", "tool_use_id": call.id, "content": call.output}
    return block | without_empty(is_error=call.result.is_error)


def _told_result(call: PastCall) -> Json:
    return _text(f"[Output of the tool {call.name!r}, not from the user]\n{call.labelled_output}")


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


class _Reader(Reader):
    wire = MESSAGES

    def __init__(self, history: Iterable[Message]) -> None:
        super().__init__(history)
        self._blocks: dict[int, Json] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._stop: Json = {}

    def read(self, event: Json) -> str:
        match event.get("type"):
            case "content_block_delta":
                delta = event["delta"]
                for field in delta.keys() & ("text", "thinking", "signature", "partial_json"):
                    self._pieces[event["index"], field].append(delta[field])
                return str(delta.get("text") or "")
            case "content_block_start":
                block = self._blocks[event["index"]] = event["content_block"]
                if block["type"] == "text":
                    self.start_paragraph()
                    return str(block["text"])
            case "message_delta" if event["delta"].get("stop_reason"):
                self._stop = event["delta"]
        return ""

    def items(self) -> list[Json]:
        if (reason := self._stop.get("stop_reason")) == "refusal":
            raise DeclinedError((self._stop.get("stop_details") or {}).get("explanation") or "")
        self.is_cut_short = reason in _LIMITS
        for (index, field), pieces in self._pieces.items():
            block = self._blocks[index]
            block[field] = (block.get(field) or "") + "".join(pieces)
        blocks = list(self._blocks.values())
        for block in blocks:
            arguments = block.pop("partial_json", "") or block.get("input")
            if block["type"] == "tool_use":
                block["id"] = self.add_call(block.get("id"), block.get("name"), arguments).id
                block["input"] = read_arguments(arguments)
        # Thinking that was cut off before its signature would fail every later request.
        return [block for block in blocks if not (self.is_cut_short and _is_unsigned(block))]


def _is_unsigned(block: Json) -> bool:
    return block["type"] == "thinking" and not block.get("signature")


class AnthropicProvider(SdkProvider):
    api = Api("/messages", _write_request, _Reader)
    kind = "anthropic"
    url_variable = "ANTHROPIC_BASE_URL"
