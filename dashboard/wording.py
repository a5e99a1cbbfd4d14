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
        "Each change of tools loses the prompt cache.",
        {
            "off": "The provider receives each request as it was sent.",
            "observe": "Routing is measured; the provider still receives every tool.",
            "enforce": "The provider receives only the kept tools. Misses can no longer be seen.",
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
OBSTACLES: dict[str, str] = {
    Obstacle.BOUND_THINKING: (
        "The model ties its thinking to the list of tools, and would reject the conversation if "
        "that list changed."
    ),
    Obstacle.UNKNOWN_MODEL: (
        "The model has no profile, so it may reject a changed list of tools. Add a model profile "
        "if it does not."
    ),
    Obstacle.THREAD: "A message thread fixes its tools when it starts.",
    Obstacle.TOOLS_CHANGED: "The caller changed its tools in the middle of the turn.",
    Obstacle.ONLY_DEFERRED: "Only deferred tools would have been left, which providers refuse.",
    Obstacle.OTHER_TOOLS: "No listed tool was needed, but the request defines others elsewhere.",
    Obstacle.FAULT: "Deciding failed. The call's record and the log give the cause.",
}
