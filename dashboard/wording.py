"""Plain sentences for the codes that are stored."""

from typing import NamedTuple

from levers.core.delivery import Obstacle
from levers.core.refusals import Kind

KINDS: dict[str, str] = {
    Kind.FORCING_REFUSAL: "Forcing refusal",
    Kind.HARD_STOP: "Hard stop",
    Kind.UNHONOURED_FORCE: "Unhonoured force",
    Kind.SCOPE_REFUSAL: "Scope refusal",
    Kind.GATE_BLOCK: "Gate block",
    Kind.LEVER_FAULT: "Lever fault",
    Kind.ABSTENTION: "Abstention",
    Kind.UNENFORCED: "Let through",
    Kind.ROUTING_MISS: "Routing miss",
}


class Lever(NamedTuple):
    label: str
    cache: str
    effects: dict[str, str]  # By mode.


LEVERS = {
    "procedural_force_tool_choice": Lever(
        "Forcing",
        "On Claude, a forced call and the next one each lose the cached messages.",
        {
            "off": "No call is forced. The runtime's gate still blocks an action that comes early.",
            "soft": "A turn's first call is forced to its prerequisite, if the model allows it.",
            "hard": "A turn that cannot be forced, or that skips a prerequisite, ends in an error.",
        },
    ),
    "tool_routing_mode": Lever(
        "Tool routing",
        "What it does to the cache depends on the delivery; see Savings.",
        {
            "off": "The provider receives each request as it was sent.",
            "observe": "Routing is measured, and withholds no tool.",
            "enforce": "The model gets only the kept tools, so misses can no longer be seen.",
        },
    ),
    "intent_filter_mode": Lever(
        "Memory filter",
        "It leaves the cache alone.",
        {
            "off": "Every turn of the runtime loads memory.",
            "observe": "Each turn's verdict is reported, and every turn still loads memory.",
            "enforce": "Action turns of the runtime load only pinned memories.",
        },
    ),
    "scope_filter_mode": Lever(
        "Scope filter",
        "It leaves the cache alone.",
        {
            "off": "Every message reaches the model.",
            "observe": "Off-topic messages are listed under Refusals, and still reach the model.",
            "enforce": "An off-topic message gets the refusal message, with no model call.",
        },
    ),
}
DELIVERIES = {
    "auto": "For each model, the cheapest of these that is safe and can hold it to a subset.",
    "filter": "Send each turn's subset. Every change of subset loses the cache.",
    "grow": "Send every tool chosen so far. The cache lasts between additions.",
    "defer": "Keep the mapped tools out of the prompt until a turn needs them. The cache lasts.",
    "restrict": "Send every tool, and forbid the others. Claude can only be forbidden all of them.",
}
OBSTACLES: dict[str, str] = {
    Obstacle.BOUND_THINKING: (
        "The model ties its thinking to the list of tools, so only `defer` can narrow it, and only "
        "from the start of a conversation."
    ),
    Obstacle.UNKNOWN_MODEL: (
        "The model has no profile, so it may reject a changed list of tools. Add a model profile "
        "if it does not."
    ),
    Obstacle.UNSUPPORTED: "The model or its provider does not take the chosen delivery.",
    Obstacle.REJECTED: "The provider rejected our delivery. Refusals has the details.",
    Obstacle.THREAD: "A message thread fixes its tools when it starts.",
    Obstacle.TOOLS_CHANGED: "The caller changed its tools in the middle of the turn.",
    Obstacle.ONLY_DEFERRED: "Only deferred tools would have been left, which providers refuse.",
    Obstacle.OTHER_TOOLS: "No listed tool was needed, but the request defines others elsewhere.",
    Obstacle.FAULT: "Deciding failed. The call's record and the log give the cause.",
}
