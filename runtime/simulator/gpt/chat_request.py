"""The shape of a Chat Completions request, and the rules on it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from runtime.simulator.answers import Tool, Turn, check_tool_names
from runtime.simulator.errors import RequestError
from runtime.simulator.gpt.rules import (
    Choice,
    Definition,
    Effort,
    Key,
    Mode,
    callable_tools,
    read_subset,
)
from runtime.simulator.models import Gpt
from runtime.simulator.wire import Json, read, text_of

_MOST_TOOLS = 128


class _PastCall(Struct):
    id: str


class _Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Json] | None = None
    tool_calls: list[_PastCall] | None = None
    tool_call_id: str | None = None


class _StreamOptions(Struct):
    include_usage: bool = False


class Request(Struct):
    model: str
    messages: Annotated[list[_Message], Meta(min_length=1)]
    tools: list[Json] | None = None
    tool_choice: Mode | Json | None = None
    parallel_tool_calls: bool | None = None
    reasoning_effort: Effort | None = None
    max_tokens: int | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None


def read_turn(request: Request, model: Gpt) -> Turn:
    _check_parameters(request, model)
    _check_results(request.messages)
    entries = [_read_tool(tool, f"tools.{at}") for at, tool in enumerate(request.tools or ())]
    check_tool_names(tool.name for _, tool in entries)
    if (
        any(key.type == "function" for key, _ in entries)
        and model.reasons_at(request.reasoning_effort)
        and not model.chat_tools_while_reasoning
    ):
        raise RequestError(
            f"{request.model} takes no function tools on /v1/chat/completions while reasoning; "
            "use /v1/responses.",
            param="reasoning_effort",
        )
    choice = _read_choice(request.tool_choice)
    said = [message for message in request.messages if message.role in ("user", "tool")]
    return Turn(
        user_text=next((text_of(m.content) for m in reversed(said) if m.role == "user"), ""),
        after_results=bool(said) and said[-1].role == "tool",
        declared=[tool for _, tool in entries],
        callable=callable_tools(choice, {key: [tool] for key, tool in entries}),
        must_call=choice.mode == "required",
    )


def _check_parameters(request: Request, model: Gpt) -> None:
    if request.tools == []:
        raise RequestError("tools: must not be empty.", code="empty_array", param="tools")
    if (count := len(request.tools or ())) > _MOST_TOOLS:
        raise RequestError(
            f"tools: at most {_MOST_TOOLS}, but found {count}.",
            code="array_above_max_length",
            param="tools",
        )
    for field in ("tool_choice", "parallel_tool_calls"):
        if not request.tools and getattr(request, field) is not None:
            raise RequestError(f"{field}: only accepted together with tools.", param=field)
    if request.stream_options is not None and not request.stream:
        raise RequestError("stream_options: only accepted with stream.", param="stream_options")
    if request.max_tokens is not None and model.reasoning != "never":
        raise RequestError(
            f"{request.model} takes max_completion_tokens, not max_tokens.",
            code="unsupported_parameter",
            param="max_tokens",
        )


def _check_results(messages: list[_Message]) -> None:
    awaited: set[str] = set()
    for index, message in enumerate(messages):
        if message.role == "tool":
            if message.tool_call_id not in awaited:
                raise RequestError(
                    f"messages.{index}: no tool call {message.tool_call_id!r} awaits this result.",
                    param="messages",
                )
            awaited.remove(message.tool_call_id)
        elif awaited:
            break
        else:
            awaited = {call.id for call in message.tool_calls or ()}
    if awaited:
        raise RequestError(
            f"messages: the tool calls {sorted(awaited)} need results straight after them.",
            param="messages",
        )


def _read_tool(entry: Json, path: str) -> tuple[Key, Tool]:
    kind = entry.get("type")
    if kind not in ("function", "custom"):
        raise RequestError(f"{path}.type: expected 'function' or 'custom', not {kind!r}.")
    definition = read(entry.get(kind), Definition, f"{path}.{kind}")
    return Key(kind, definition.name), definition.as_tool(kind)


def _read_choice(value: Mode | Json | None) -> Choice:
    if not isinstance(value, dict):
        return Choice(value or "auto")
    if value.get("type") != "allowed_tools":
        return Choice("required", [_read_tool(value, "tool_choice")[0]])
    subset = read_subset(value.get("allowed_tools"))
    return Choice(subset.mode, [_read_tool(entry, "tool_choice")[0] for entry in subset.tools])
