"""The shape of a Responses request, and the rules on it."""

from msgspec import Struct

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

_CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_OWN_KINDS = ("function", "custom")


class _Reasoning(Struct):
    effort: Effort | None = None


class _Conversation(Struct):
    id: str


class Request(Struct):
    model: str
    input: str | list[Json] | None = None
    instructions: str | None = None
    tools: list[Json] | None = None
    tool_choice: Mode | Json | None = None
    parallel_tool_calls: bool | None = None
    reasoning: _Reasoning | None = None
    previous_response_id: str | None = None
    conversation: str | _Conversation | None = None
    include: list[str] | None = None
    store: bool | None = None
    stream: bool | None = None

    @property
    def effort(self) -> Effort | None:
        return self.reasoning.effort if self.reasoning else None

    @property
    def conversation_id(self) -> str | None:
        conversation = self.conversation
        return conversation.id if isinstance(conversation, _Conversation) else conversation

    @property
    def items(self) -> list[Json]:
        if isinstance(self.input, str):
            return [{"role": "user", "content": self.input}]
        return self.input or []


class _Item(Struct):
    type: str | None = None
    call_id: str | None = None
    tools: list[Json] = []


class _Message(Struct):
    role: str
    content: str | list[Json]


class _Entry(Struct):
    type: str
    name: str | None = None
    defer_loading: bool | None = None
    tools: list[Json] = []


def read_turn(request: Request, model: Gpt, history: list[Json]) -> Turn:
    if not history:
        raise RequestError("input: required.", code="missing_required_parameter", param="input")
    items = [read(item, _Item, f"input.{index}") for index, item in enumerate(history)]
    _check_results(items)
    listed = _read_tools(request.tools or [], "tools")
    found = _tools_in(items, "tool_search_output")
    added = _tools_in(items, "additional_tools")
    if request.tool_choice is not None and not (request.tools or found or added):
        raise RequestError("tool_choice: only accepted together with tools.", param="tool_choice")
    choice = _read_choice(request.tool_choice)
    offered = listed | found | added
    nameable = offered if model.recent or choice.only is None else listed | found

    user_text, after_results = "", False
    for index, (item, raw) in enumerate(zip(items, history, strict=True)):
        if item.type in _RESULTS:
            after_results = True
        elif item.type == "message" or (item.type is None and "id" not in raw):
            message = read(raw, _Message, f"input.{index}")
            if message.role == "user":
                user_text, after_results = text_of(message.content), False
    return Turn(
        user_text=user_text,
        after_results=after_results,
        declared=[tool for tools in offered.values() for tool in tools],
        callable=callable_tools(choice, nameable),
        must_call=choice.mode == "required",
    )


def _check_results(items: list[_Item]) -> None:
    awaited: set[str | None] = set()
    for item in items:
        if item.type in _CALLS:
            awaited.add(item.call_id)
        elif item.type in _RESULTS:
            if item.call_id not in awaited:
                raise RequestError(
                    f"input: no tool call {item.call_id!r} awaits this output.", param="input"
                )
            awaited.remove(item.call_id)
    if awaited:
        raise RequestError(
            f"input: no output for the tool calls {sorted(awaited, key=str)}.", param="input"
        )


def _tools_in(items: list[_Item], kind: str) -> dict[Key, list[Tool]]:
    offered: dict[Key, list[Tool]] = {}
    for item in items:
        if item.type == kind:
            offered |= _read_tools(item.tools, f"{kind}.tools", loaded=True)
    return offered


def _read_tools(
    definitions: list[Json], path: str, *, loaded: bool = False, namespace: str | None = None
) -> dict[Key, list[Tool]]:
    """What tool_choice can name, and the tools the simulator may call under each name."""
    offered: dict[Key, list[Tool]] = {}
    names = []
    for index, definition in enumerate(definitions):
        here = f"{path}.{index}"
        entry = read(definition, _Entry, here)
        tools = []
        if entry.type in _OWN_KINDS:
            tools = [read(definition, Definition, here).as_tool(entry.type, namespace)]
        elif entry.type == "namespace":
            members = _read_tools(entry.tools, f"{here}.tools", loaded=loaded, namespace=entry.name)
            tools = [tool for member in members.values() for tool in member]
        if entry.name is not None:
            names.append(entry.name)
        if loaded or not entry.defer_loading:
            offered[_key(entry)] = tools
    check_tool_names(names)
    return offered


def _key(entry: _Entry) -> Key:
    # The name in an MCP choice is a tool on the server, which the request does not list.
    return Key(entry.type, None if entry.type == "mcp" else entry.name)


def _read_choice(value: Mode | Json | None) -> Choice:
    if not isinstance(value, dict):
        return Choice(value or "auto")
    if value.get("type") != "allowed_tools":
        return Choice("required", [_key(read(value, _Entry, "tool_choice"))])
    subset = read_subset(value)
    keys = [_key(read(entry, _Entry, "tool_choice.tools")) for entry in subset.tools]
    if any(key.type == "clock" for key in keys):
        raise RequestError("tool_choice: allowed_tools cannot hold clock.", param="tool_choice")
    return Choice(subset.mode, keys)
