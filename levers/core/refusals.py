"""Every way in which a lever can refuse, stop or fail, with what an operator can do about it."""

import logging
from collections.abc import Mapping
from enum import StrEnum


class Kind(StrEnum):
    FORCING_REFUSAL = "forcing_refusal"
    HARD_STOP = "hard_stop"
    UNHONOURED_FORCE = "unhonoured_force"
    SCOPE_REFUSAL = "scope_refusal"
    GATE_BLOCK = "gate_block"
    LEVER_FAULT = "lever_fault"
    ABSTENTION = "abstention"
    UNENFORCED = "unenforced"
    ROUTING_MISS = "routing_miss"

    @property
    def log_level(self) -> int:
        """Those that are part of a lever's ordinary work are no cause for alarm."""
        ordinary = (Kind.SCOPE_REFUSAL, Kind.ABSTENTION, Kind.UNENFORCED, Kind.ROUTING_MISS)
        return logging.INFO if self in ordinary else logging.WARNING


_ANOTHER_MODEL = "Route the action role to a model that can be forced"
_FOR_GATEWAY = "through the gateway, have the client send such a model."

# By cause: what happened, and the remedy.
CAUSES: Mapping[str, tuple[str, str]] = {
    "thinking": (
        "The model cannot be forced while thinking is enabled",
        f"{_ANOTHER_MODEL}, or use adaptive thinking. Thinking is never changed for you.",
    ),
    "model_never": ("The model never accepts forcing", f"{_ANOTHER_MODEL}; {_FOR_GATEWAY}"),
    "unknown_model": (
        "The model has no profile",
        "Add a model profile that says whether it can be forced.",
    ),
    "provider": ("The provider cannot force this call", f"{_ANOTHER_MODEL}; {_FOR_GATEWAY}"),
    "ignored": (
        "The model did not call the forced tool",
        "Some servers accept tool_choice and ignore it. Use one that honours it, or set this "
        "model's profile to say that it cannot be forced.",
    ),
    "conflict": (
        "The matching procedures need different tools first",
        "Give their action tools distinct keywords, or list the same prerequisite first in each.",
    ),
    "caller_choice": (
        "The caller set its own tool_choice",
        "Have the client leave tool_choice on auto for a turn's first call.",
    ),
    "not_offered": (
        "The prerequisite was not among the tools",
        "Have the agent offer it, undeferred, or correct its name in the procedure.",
    ),
    "unmet_precondition": (
        "An action was called before its prerequisite had succeeded",
        "See that forcing is on and that the action tool has keywords for these messages, and "
        "state the order in the system prompt.",
    ),
    "state_missing": (
        "A state value that a procedure reads was missing",
        "Pass it with the turn, as the type that the procedure compares it with.",
    ),
    "state_false": (
        "A state value did not meet a procedure's requirement",
        "None, if the rule is right: the gate did its job.",
    ),
    "withheld_tool": (
        "The model called a tool that was withheld",
        "Add keywords for this message to the tool or its capability, or pin the tool.",
    ),
    "unlocked": (
        "The model had to ask hydrate_context for a withheld tool",
        "Add keywords for this message to the tool or its capability, which saves that step.",
    ),
    "off_topic": (
        "The message was off topic",
        "If it was not, add one of its words to the scope's keywords.",
    ),
    "unreadable_reply": (
        "The reply could not be checked against the procedures",
        "The provider sent a shape that the gateway does not know. Report it, or use soft forcing.",
    ),
    "decision_failed": ("Deciding failed", "The log has the details. Please report it."),
    "no_embedding": (
        "A semantic map had no embedding",
        "Once after a start, the model was still loading. If it goes on, follow the reason.",
    ),
    "ledger_failed": (
        "The ledger could not be used",
        "Check that the data folder's disk is writable and not full.",
    ),
    "delivery_rejected": (
        "The provider rejected the way that we sent the tools",
        "Ask the provider for the feature, or choose another tool delivery under Settings.",
    ),
    "hook_failed": (
        "An on_tool_call_dispatch hook failed, so the call was not run",
        "Mend the hook. The log has its traceback.",
    ),
    "duplicate_tool": (
        "Two tools have the same name, so the later one was left out",
        "Rename one of them, or take one of the two MCP servers off this tenant.",
    ),
    "mcp_unavailable": (
        "An MCP server was unavailable, so the turn lacked its tools",
        "Check the server's command or address, and the variables that it needs.",
    ),
}
