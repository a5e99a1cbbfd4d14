"""What Chat and Responses have in common: reasoning, tool definitions and tool_choice."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from runtime.simulator.answers import Tool
from runtime.simulator.errors import RequestError
from runtime.simulator.models import Gpt
from runtime.simulator.wire import Json, read

Effort: TypeAlias = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Mode: TypeAlias = Literal["none", "auto", "required"]

REASONING_TOKENS = 16


class Definition(Struct):
    name: str
    description: str | None = None
    parameters: Json | None = None

    def as_tool(self, kind: str, namespace: str | None = None) -> Tool:
        return Tool(
            self.name, self.description or "", self.parameters or {}, kind == "custom", namespace
        )


class Key(NamedTuple):
    """How tool_choice names a tool. Built-in tools have a type and no name."""

    type: str
    name: str | None


class Choice(NamedTuple):
    mode: Mode
    only: Sequence[Key] | None = None


class Subset(Struct):
    mode: Literal["auto", "required"]
    tools: list[Json]


def read_subset(value: object) -> Subset:
    subset = read(value, Subset, "tool_choice")
    if not subset.tools:
        raise RequestError("tool_choice: allowed_tools is empty; use 'none'.", param="tool_choice")
    return subset


def callable_tools(choice: Choice, offered: dict[Key, list[Tool]]) -> list[Tool]:
    for key in choice.only or ():
        if key not in offered:
            raise RequestError(
                f"tool_choice: {key.name or key.type!r} is not among the tools it can name.",
                param="tool_choice",
            )
    if choice.mode == "none":
        return []
    return [tool for key in choice.only or offered for tool in offered[key]]


def check_reasoning(body: Json, model: Gpt, effort: str | None) -> None:
    name = body["model"]
    if effort is not None and model.reasoning == "never":
        raise RequestError(f"{name} takes no reasoning effort.", code="unsupported_parameter")
    if effort == "none" and model.reasoning == "always":
        raise RequestError(f"{name} takes no reasoning effort 'none'.", code="unsupported_value")
    for field in ("temperature", "top_p", "stop"):
        if model.reasons_at(effort) and body.get(field) not in (None, 1):
            raise RequestError(
                f"{name} takes no {field} while reasoning.", code="unsupported_value", param=field
            )
