"""What the agent loop needs from a tool, wherever it comes from."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(frozen=True, slots=True)
class ToolContext:
    """Who a call is for. The model neither sees nor writes it."""

    tenant: str
    end_user: str
    conversation_id: str
    state: dict[str, Any] = field(default_factory=dict)  # A Python tool may change it.


class ToolResult(NamedTuple):
    content: str
    is_error: bool = False


@dataclass(frozen=True, slots=True)
class Tool:
    name: str  # As the providers allow it: up to 64 letters, digits, `_` and `-`.
    description: str
    parameters: dict[str, Any]  # The JSON Schema of an object.
    call: Callable[[dict[str, Any], ToolContext], Awaitable[object]]
