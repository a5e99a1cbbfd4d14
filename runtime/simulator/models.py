"""The models the simulator serves, and the rules that differ between them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from runtime.simulator.errors import RequestError
from runtime.simulator.wire import Json

M = TypeVar("M")


@dataclass(frozen=True)
class Claude:
    thinking_types: tuple[str, ...]
    cache_minimum: int
    thinks_by_default: bool = False
    # The thinking type, if any, that is refused above effort "high".
    modest_effort_type: str | None = None
    allows_forcing: bool = True
    thinks_when_forced: bool = True
    allows_prefill: bool = False
    checks_prefix: bool = False
    allows_tool_changes: bool = False
    # Published for opus-4-6 and opus-5 only; the others borrow the nearer figure.
    tool_prompt: int = 286
    forced_tool_prompt: int = 406


_CLAUDE_4_6 = Claude(
    ("enabled", "adaptive", "disabled"), 4096, tool_prompt=497, forced_tool_prompt=589
)
_CLAUDE_4_5 = replace(_CLAUDE_4_6, thinking_types=("enabled", "disabled"), allows_prefill=True)
_CLAUDE_5 = Claude(("adaptive",), 512, thinks_by_default=True, allows_tool_changes=True)
_OPUS_5 = replace(_CLAUDE_5, thinking_types=("adaptive", "disabled"), modest_effort_type="disabled")
_CLAUDE_5_5 = replace(_CLAUDE_5, allows_forcing=False, checks_prefix=True)

CLAUDE_MODELS = {
    "claude-opus-5-6": _CLAUDE_5_5,
    "claude-sonnet-5-6": _CLAUDE_5_5,
    "claude-fable-5-2": _CLAUDE_5_5,
    "claude-mythos-5-2": _CLAUDE_5_5,
    "claude-mythos-5-1": _CLAUDE_5_5,
    "claude-fable-5-1": _CLAUDE_5_5,
    "claude-opus-5-5": _CLAUDE_5_5,
    "claude-sonnet-5-5": replace(
        _CLAUDE_5_5,
        thinking_types=("adaptive", "between_tools"),
        modest_effort_type="between_tools",
    ),
    "claude-haiku-5-5": replace(_OPUS_5, checks_prefix=True, thinks_when_forced=False),
    "claude-fable-5": _CLAUDE_5,
    "claude-mythos-5": _CLAUDE_5,
    "claude-opus-5": _OPUS_5,
    "claude-sonnet-5": Claude(("adaptive", "disabled"), 1024, thinks_by_default=True),
    "claude-opus-4-8": Claude(("adaptive", "disabled"), 1024, allows_tool_changes=True),
    "claude-opus-4-7": Claude(("adaptive", "disabled"), 2048),
    "claude-sonnet-4-6": replace(_CLAUDE_4_6, cache_minimum=1024),
    "claude-opus-4-6": _CLAUDE_4_6,
    "claude-opus-4-5": _CLAUDE_4_5,
    "claude-haiku-4-5": _CLAUDE_4_5,
}


@dataclass(frozen=True)
class Gpt:
    reasoning: Literal["never", "on_request", "by_default", "always"]
    chat_tools_while_reasoning: bool = False
    # gpt-5.6 and later: cache writes are reported, and tool_choice may name an added tool.
    recent: bool = False

    def reasons_at(self, effort: str | None) -> bool:
        if effort is None:
            return self.reasoning in ("by_default", "always")
        return effort != "none"


GPT_MODELS = {
    **dict.fromkeys(
        ["gpt-6.3-astra", "gpt-6.2-astra", "gpt-6.2-sol", "gpt-6.1-sol", "gpt-6-astra"],
        Gpt("always", recent=True),
    ),
    **dict.fromkeys(
        [
            "gpt-6.1-terra",
            "gpt-6-sol",
            "gpt-6-luna",
            "gpt-5.6-sol",
            "gpt-5.6-terra",
            "gpt-5.6-luna",
        ],
        Gpt("by_default", recent=True),
    ),
    **dict.fromkeys(["gpt-5.5", "gpt-5.4", "gpt-5.4-mini", "gpt-5.4-nano"], Gpt("on_request")),
    **dict.fromkeys(["gpt-5.2", "gpt-5.1"], Gpt("on_request", chat_tools_while_reasoning=True)),
    **dict.fromkeys(["gpt-4.1", "gpt-4.1-mini", "gpt-4o", "gpt-4o-mini"], Gpt("never")),
}

EMBEDDING_DIMENSIONS = {
    "text-embedding-3-small": 1536,
    "text-embedding-3-large": 3072,
    "text-embedding-ada-002": 1536,
}

_DATED_IDS = {
    "claude-haiku-4-5-20251001": "claude-haiku-4-5",
    "claude-opus-4-5-20251101": "claude-opus-4-5",
    "gpt-5.5-2026-04-23": "gpt-5.5",
    "gpt-5.4-mini-2026-03-17": "gpt-5.4-mini",
    "gpt-5.4-nano-2026-03-17": "gpt-5.4-nano",
    "gpt-5.2-2025-12-11": "gpt-5.2",
    "gpt-5.1-2025-11-13": "gpt-5.1",
    "gpt-4.1-2025-04-14": "gpt-4.1",
    "gpt-4.1-mini-2025-04-14": "gpt-4.1-mini",
    "gpt-4o-2024-11-20": "gpt-4o",
    "gpt-4o-2024-08-06": "gpt-4o",
    "gpt-4o-mini-2024-07-18": "gpt-4o-mini",
}


def undated(model_id: str) -> str:
    return _DATED_IDS.get(model_id, model_id)


def find_model(table: Mapping[str, M], model_id: str) -> M:
    if (model := table.get(undated(model_id))) is None:
        raise RequestError(
            f"The simulator has no model {model_id!r} on this endpoint; see GET /v1/models.",
            status=404,
            code=None if table is CLAUDE_MODELS else "model_not_found",
        )
    return model


def describe_models(model_id: str, *, anthropic: bool) -> Json:
    """One model, or all of them when the id is empty."""
    table: Mapping[str, object] = CLAUDE_MODELS if anthropic else GPT_MODELS | EMBEDDING_DIMENSIONS
    describe = _describe_claude if anthropic else _describe_openai
    if model_id:
        find_model(table, model_id)
        return describe(model_id)
    data = [describe(name) for name in table]
    if anthropic:
        return {
            "data": data,
            "has_more": False,
            "first_id": data[0]["id"],
            "last_id": data[-1]["id"],
        }
    return {"object": "list", "data": data}


def _describe_claude(model_id: str) -> Json:
    return {
        "type": "model",
        "id": model_id,
        "display_name": f"{model_id} (simulated)",
        "created_at": "1970-01-01T00:00:00Z",
        "lifecycle": "active",
    }


def _describe_openai(model_id: str) -> Json:
    return {"id": model_id, "object": "model", "created": 0, "owned_by": "simulator"}
