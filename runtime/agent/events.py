"""The events that only the runtime has. They hold text as it was, so none goes to telemetry."""

from typing import Any

import msgspec

from levers.core.events import TurnEvent
from levers.core.explanation import LeverNote, ToolNote
from runtime.agent.memory import Memory


class TurnStartedEvent(TurnEvent):
    handler = "on_turn_started"

    message: str


class TurnDecidedEvent(TurnEvent):
    handler = "on_turn_decided"

    role: str
    model: str
    levers: list[LeverNote]
    tools: list[ToolNote]


class MemoryLoadedEvent(TurnEvent):
    handler = "on_memory_loaded"

    memories: list[Memory]
    pinned_only: bool


class LLMPreCallEvent(TurnEvent):
    handler = "on_llm_pre_call"

    role: str
    model: str
    provider: str
    tool_names: list[str]
    forced_tool: str
    tool_tokens_estimate: int
    prompt_tokens_estimate: int  # The whole payload, tools included.


class TextEvent(TurnEvent):
    handler = "on_text"

    step: int
    text: str


class ToolCallEvent(TurnEvent):
    """A call as the model made it. `on_tool_call_dispatch` gets this too."""

    handler = "on_tool_call"

    call_id: str
    name: str
    arguments: dict[str, Any] | str


class ToolResultEvent(TurnEvent):
    handler = "on_tool_result"

    call_id: str
    name: str
    arguments: dict[str, Any] | str  # After any rewrite.
    content: str
    is_error: bool
    was_run: bool


class TurnEndedEvent(TurnEvent):
    """`outcome` is `completed`, `refused`, `interrupted`, `failed`, or a `TurnError`'s cause."""

    handler = "on_turn_ended"

    outcome: str
    text: str  # The answer, or what went wrong.
    is_cut_short: bool


def as_document(event: TurnEvent) -> dict[str, Any]:
    """An event as the API sends it, named for its handler."""
    fields = msgspec.structs.asdict(event)
    for internal in ("tenant_id", "situation", "provider_url"):
        fields.pop(internal, None)
    document: dict[str, Any] = msgspec.to_builtins(fields, enc_hook=str)
    return {"event": event.handler.removeprefix("on_")} | document
