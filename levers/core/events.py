"""What the levers report, on every path. Text in these events is already masked."""

import os
from typing import Any, ClassVar, Literal

from msgspec import Struct
from msgspec.structs import astuple

from levers.core.classifier import Label
from levers.core.decision import Decision, Situation
from levers.core.fields import ForceMode, Mode
from levers.core.layout import Layout
from levers.core.refusals import Kind
from levers.core.rules import Rules
from levers.core.tools import Tool, ToolDefinition, Toolset
from levers.core.usage import Usage
from levers.core.wire.decoding import as_name

Outcome = Literal["completed", "failed", "interrupted"]
CLIENT_CLOSED_REQUEST = 499  # The status of a call that was given up before its answer.


def new_id(at: float) -> str:
    """Unique, and ordered by time so that new rows land together in an index."""
    return id_prefix(at) + os.urandom(10).hex()


def id_prefix(at: float) -> str:
    """No id made at or after that time sorts before this."""
    return f"{int(at * 1000):012x}"


class TenantEvent(Struct, tag=True, tag_field="event", omit_defaults=True):
    tenant_id: int
    at: float


class ToolsSeenEvent(TenantEvent):
    """A list of tools that later events refer to by its digest."""

    toolset: str
    tools: tuple[Tool, ...]
    definitions: tuple[ToolDefinition, ...]


class TurnProgressEvent(TenantEvent):
    """What the model did in a turn: one for each reply."""

    turn_id: str
    called: tuple[str, ...]
    reply: str = ""
    # For an import, which has no calls: each one's place, prompt, system and output, in tokens.
    steps: tuple[tuple[int, int, int, int], ...] = ()


class TurnEvent(TenantEvent):
    """An event that subscribers get, through the method that `handler` names."""

    handler: ClassVar[str]

    tenant: str
    version: int
    conversation_id: str
    turn_id: str


class Stamp(Struct, frozen=True):
    """The fields that every `TurnEvent` starts with."""

    tenant_id: int
    at: float
    tenant: str
    version: int
    conversation_id: str = ""
    turn_id: str = ""

    @property
    def fields(self) -> tuple[int, float, str, int, str, str]:
        return astuple(self)


class ToolRoutingDecisionEvent(TurnEvent):
    """One for every turn, in every mode, also when nothing would be withheld."""

    handler = "on_tool_routing_decision"

    rules: str
    mode: Mode | Literal["import"]
    intent_label: Label
    toolset: str
    total_tools: int
    narrowed_tool_names: list[str]
    saved_tokens_estimate: int
    situation: Situation | None  # None when the tenant stores no text.
    is_enforced: bool = False  # By L2 or by L4.
    is_holdout: bool = False  # A guarded rollout leaves its conversation with every tool.
    in_scope: bool = True
    is_opening: bool = False  # It is the first of its conversation.
    is_sent: bool = True  # False if it was refused or stopped before any call.
    continues_turn_id: str = ""  # The provider holds the history, and `situation` has none.
    end_user: str = ""

    @property
    def would_route_to(self) -> list[str]:
        return self.narrowed_tool_names


def decision_event(
    stamp: Stamp,
    rules: Rules,
    situation: Situation,
    decision: Decision,
    toolset: Toolset,
    *,
    is_import: bool = False,
    is_holdout: bool = False,
    continues_turn_id: str = "",
    end_user: str = "",
) -> ToolRoutingDecisionEvent:
    return ToolRoutingDecisionEvent(
        *stamp.fields,
        # With no rules named, the turn is judged by replay and not by this stand-in.
        rules="" if decision.lacks_meaning else rules.digest,
        mode="import" if is_import else rules.composition.tool_routing_mode,
        intent_label=decision.verdict.label,
        toolset=toolset.digest,
        total_tools=len(toolset.tools),
        narrowed_tool_names=list(decision.kept),
        saved_tokens_estimate=decision.saved_tokens,
        situation=situation if rules.composition.text_retention_days else None,
        is_enforced=rules.withholds_tools and not (is_import or is_holdout),
        is_holdout=is_holdout,
        in_scope=decision.in_scope,
        is_opening=not (situation.history or continues_turn_id),
        continues_turn_id=continues_turn_id,
        end_user=end_user,
    )


class ProcedureSelectionEvent(TurnEvent):
    """L1 forces a tool. It does not fire when L1 abstains or the model cannot be forced."""

    handler = "on_procedure_selection"

    procedure_id: str
    action_tool: str
    pre_tool: str
    force_mode: ForceMode
    candidate_count: int
    model: str


class ForceCheckedEvent(TurnEvent):
    handler = "on_force_checked"

    pre_tool: str
    honoured: bool


class RefusalEvent(TurnEvent):
    """The structured WARN. `cause` is a key of `refusals.CAUSES`."""

    handler = "on_refusal"

    refusal_id: str
    kind: Kind
    cause: str
    reason: str
    procedure_id: str = ""
    tool: str = ""
    model: str = ""


def refusal(
    stamp: Stamp,
    kind: Kind,
    cause: str,
    reason: str,
    *,
    procedure_id: str = "",
    tool: str = "",
    model: str = "",
) -> RefusalEvent:
    about = (reason[:1000].replace("\0", ""), procedure_id, as_name(tool), model)
    return RefusalEvent(*stamp.fields, new_id(stamp.at), kind, cause, *about)


class ExtensionEvent(TurnEvent):
    handler = "on_extension_event"

    type: Literal["intent_classified", "tool_call_rewritten", "memory_skippable", "memory_skipped"]
    payload: dict[str, Any]


class CallEvent(TurnEvent):
    handler = "on_llm_call"

    call_id: str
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
    role: str = ""  # In the runtime.
    layout: Layout | None = None
    delivery: str = ""
    forced_tool: str = ""
    needs_gateway: bool = False  # Its thinking is signed over our rewrite.
    cache_miss: str = ""
    obstacle: str = ""
    violations: tuple[str, ...] = ()  # Withheld tools that the model called all the same.
    fault: str = ""


LeverEvent = (
    ToolRoutingDecisionEvent
    | ProcedureSelectionEvent
    | ForceCheckedEvent
    | RefusalEvent
    | ExtensionEvent
)
Event = ToolsSeenEvent | TurnProgressEvent | CallEvent | LeverEvent
