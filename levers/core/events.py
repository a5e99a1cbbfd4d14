"""What the levers report. Text in an event is already masked."""

import os
from typing import Any, Literal

from msgspec import Struct

from levers.core.classifier import Label
from levers.core.decision import Decision, Situation
from levers.core.fields import Mode
from levers.core.tools import Tool, ToolDefinition, Toolset
from levers.core.usage import Usage

Outcome = Literal["completed", "failed", "interrupted"]


def new_id(at: float) -> str:
    """Unique, and ordered by time so that new rows land together in an index."""
    return f"{int(at * 1000):012x}{os.urandom(10).hex()}"


class TenantEvent(Struct, tag=True, omit_defaults=True):
    tenant_id: int
    at: float


class ToolsSeenEvent(TenantEvent):
    """A list of tools that later events refer to by its digest."""

    toolset: str
    tools: tuple[Tool, ...]
    definitions: tuple[ToolDefinition, ...]


class ToolRoutingDecisionEvent(TenantEvent):
    """One for every turn, in every mode, also when nothing would be withheld."""

    turn_id: str
    conversation_id: str
    version: int
    rules: str
    mode: Mode | Literal["import"]
    intent_label: Label
    toolset: str
    total_tools: int
    narrowed_tool_names: tuple[str, ...]
    saved_tokens_estimate: int
    situation: Situation | None  # None when the tenant stores no text.
    continues_turn_id: str = (
        ""  # Set when the provider holds the history, and `situation` has none.
    )
    end_user: str = ""


def decision_event(decision: Decision, toolset: Toolset, **turn: Any) -> ToolRoutingDecisionEvent:
    return ToolRoutingDecisionEvent(
        intent_label=decision.verdict.label,
        toolset=toolset.digest,
        total_tools=len(toolset.tools),
        narrowed_tool_names=decision.kept,
        saved_tokens_estimate=decision.saved_tokens,
        **turn,
    )


class TurnProgressEvent(TenantEvent):
    """What the model did in a turn: one for each reply."""

    turn_id: str
    called: tuple[str, ...]
    reply: str = ""


class CallEvent(TenantEvent):
    call_id: str
    turn_id: str
    format: str
    provider: str
    provider_kind: str
    provider_url: str
    model: str
    status: int
    outcome: Outcome
    duration_ms: int
    usage: Usage
    usage_is_estimate: bool
    tools_offered: int
    tools_sent: int
    withheld_tokens: int
    obstacle: str = ""
    violations: tuple[str, ...] = ()  # Withheld tools that the model called all the same.
    fault: str = ""


Event = ToolsSeenEvent | ToolRoutingDecisionEvent | TurnProgressEvent | CallEvent
