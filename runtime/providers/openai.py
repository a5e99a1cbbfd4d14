"""OpenAI's Responses API, with nothing stored at the provider."""

from collections.abc import Iterable, Iterator

from levers.core.roles import ModelConfig
from levers.core.wire import RESPONSES
from runtime.providers.base import Prompt, ProviderError
from runtime.providers.messages import HumanMessage, Message
from runtime.providers.reading import DeclinedError, ErrorEventError, Json, Reader
from runtime.providers.rendering import (
    NO_REPLY,
    PastReply,
    describe_tool,
    pair_results,
    user_texts,
    without_empty,
)
from runtime.providers.sdk import Api, SdkProvider


def _write_request(prompt: Prompt, config: ModelConfig, origin: str) -> Json:
    if config.thinking:
        raise ProviderError(
            f"{config.model_name} is called through OpenAI's Responses API, which has no "
            "`thinking` setting. Remove it, and set `effort` instead.",
            400,
        )
    # Left to itself, this API makes a schema strict, and every optional argument required.
    tools = [
        {"type": "function", **describe_tool(tool, "parameters"), "strict": False}
        for tool in prompt.tools
    ]
    return {"store": False} | without_empty(
        model=config.model_name,
        max_output_tokens=config.max_tokens,
        reasoning=without_empty(effort=config.effort),
        include=["reasoning.encrypted_content"],
        tools=tools,
        tool_choice=tools and _tool_choice(prompt),
        instructions=prompt.system,
        input=list(_input(prompt, origin)),
        safety_identifier=prompt.end_user,
        stream=True,
    )


def _tool_choice(prompt: Prompt) -> object:
    if prompt.force:
        return {"type": "function", "name": prompt.force}
    return prompt.forbid_calls and RESPONSES.choose_no_tool


def _input(prompt: Prompt, origin: str) -> Iterator[Json]:
    for entry in pair_results(prompt.messages, origin):
        if isinstance(entry, HumanMessage):
            parts = [{"type": "input_text", "text": text} for text in user_texts(entry)]
            yield {"role": "user", "content": parts}
            continue
        yield from _reply_items(entry)
        for call in entry.calls:
            output = call.labelled_output
            yield {"type": "function_call_output", "call_id": call.id, "output": output}


def _reply_items(reply: PastReply) -> list[Json]:
    if reply.own_items is None:
        items = [_said(reply.text)] if reply.text else []
        items += [
            {"type": "function_call", "call_id": call.id, "arguments": call.arguments_text}
            for call in reply.calls
        ]
    else:
        items = reply.own_items
    calls = iter(reply.calls)
    items = [
        item | {"name": next(calls).valid_name} if item["type"] == "function_call" else item
        for item in items
    ]
    return items if items and items[-1]["type"] != "reasoning" else [*items, _said(NO_REPLY)]


def _said(text: str) -> Json:
    return {"type": "message", "role": "assistant", "content": text}


class _Reader(Reader):
    wire = RESPONSES

    def __init__(self, history: Iterable[Message]) -> None:
        super().__init__(history)
        self._done: list[Json] = []
        self._response: Json = {}

    def read(self, event: Json) -> str:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                return str(event["delta"])
            case "response.output_item.added":
                self.start_paragraph()
            case "response.output_item.done":
                self._done.append(event["item"])
            case "response.failed":
                raise ErrorEventError(event["response"].get("error"))
            case "response.completed" | "response.incomplete":
                self._response = event["response"]
                self.is_cut_short = event["type"] == "response.incomplete"
        return ""

    def items(self) -> list[Json]:
        if (self._response.get("incomplete_details") or {}).get("reason") == "content_filter":
            raise DeclinedError("content_filter")
        # An item that was cut off may have no event of its own, and some servers end with none.
        items: list[Json] = self._response.get("output") or self._done
        for item in items:
            if item["type"] == "function_call":
                call = self.add_call(item.get("call_id"), item.get("name"), item.get("arguments"))
                item["call_id"] = call.id
        return items


class OpenAIProvider(SdkProvider):
    api = Api("/responses", _write_request, _Reader)
    kind = "openai"
    url_variable = "OPENAI_BASE_URL"
