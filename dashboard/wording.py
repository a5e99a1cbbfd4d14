"""Plain sentences for the codes that are stored."""

import re
from typing import NamedTuple

from levers.core.composition import Composition
from levers.core.delivery import Obstacle
from levers.core.providers import ProviderConfig
from levers.core.refusals import Kind
from runtime.keys import has_key
from telemetry.standings import Attention

_PATH = re.compile(r"(\w+)(.*?): (.*)", re.S)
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
    purpose: str  # With what it does to the prompt cache.
    effects: dict[str, str]  # By mode.


LEVERS = {
    "procedural_force_tool_choice": Lever(
        "Forcing",
        "Makes the model call a procedure's prerequisite first; on Claude, that call and the next "
        "one each lose the cached messages.",
        {
            "off": "No call is forced. The runtime's gate still blocks an action that comes early.",
            "soft": "A turn's first call is forced to its prerequisite, if the model allows it.",
            "hard": "A turn that cannot be forced, or that skips a prerequisite, ends in an error.",
        },
    ),
    "tool_routing_mode": Lever(
        "Tool routing",
        "Sends only the tools that a message's keywords ask for; the cache survives only if the "
        "delivery leaves the list of tools unchanged.",
        {
            "off": "The provider receives each request as it was sent.",
            "observe": "Routing is measured, and withholds no tool.",
            "enforce": "The model gets only the kept tools, so misses can no longer be seen.",
        },
    ),
    "intent_filter_mode": Lever(
        "Memory filter",
        "Skips memories on the runtime's action turns, and leaves the cache alone.",
        {
            "off": "Every turn of the runtime loads memory.",
            "observe": "Each turn's verdict is reported, and every turn still loads memory.",
            "enforce": "Action turns of the runtime load only pinned memories.",
        },
    ),
    "scope_filter_mode": Lever(
        "Scope filter",
        "Answers off-topic messages without calling the model, and leaves the cache alone.",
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
ATTENTION = {  # What to say, how grave it is, and the page that deals with it.
    Attention.ENFORCED_UNSAFE: ("Enforced, but unsafe", "bad", "routing"),
    Attention.ROLLED_BACK: ("Its rollout was rolled back", "bad", "routing"),
    Attention.FAILING: ("Calls are failing", "bad", "tenant-turns"),
    Attention.STOPPED: ("A lever stopped turns, or failed", "bad", "tenant-refusals"),
    Attention.AWAITS_APPROVAL: ("Its rollout awaits approval", "good", "routing"),
    Attention.ENFORCED_DEARER: ("Enforce raises its bill", "bad", "savings"),
    Attention.UNSAFE: ("Its map misses tools", "warn", "keywords"),
    Attention.READY: ("Ready to enforce", "good", "routing"),
    Attention.UNPRICED: ("Some calls have no price", "warn", "tenant-costs"),
    Attention.NO_TRAFFIC: ("No traffic yet", "quiet", "routing"),
}
SETTINGS = {name: lever.label for name, lever in LEVERS.items()} | {
    "extends": "Follows",
    "default_provider": "Provider",
    "routes": "Provider for models that start with",
    "text_retention_days": "Days to keep text",
    "row_retention_days": "Days to keep turns and calls",
    "selection_retention_days": "Days to keep selection events",
    "refusal_retention_days": "Days to keep refusal events",
    "tool_trigger_keywords": "Keywords of",
    "learned_keywords": "Learned keywords",
    "learned_scope": "Learned scope",
    "never_learn": "Words never to learn",
    "learn_every_days": "Days between learning",
    "always_include_tools": "Pinned tools",
    "procedures": "Procedure",
    "capabilities": "Capability",
    "model": "Default model",
    "role_models": "Model for role",
    "mcp_servers": "MCP servers",
    "max_steps": "Model calls in a turn",
    "manifest_cache_position": "List of tools in the prompt",
    "procedural_render_preflight_in_l1": "State procedures in the prompt",
}
BY_FORMAT = "By format: anthropic for Messages, openai for the others"
RETENTION = (
    "Messages are stored with e-mail addresses, card numbers and secrets masked, so that a new "
    "keyword map can be judged on past turns. Enter 0 to store no text."
)
TURN_KINDS = {
    "missed": "Missed a tool",
    "narrowed": "Narrowed",
    "forced": "Forced",
    "refused": "With a refusal",
    "failed": "With a failed call",
    "off_topic": "Off topic",
    "holdout": "In a holdout",
    "imported": "Imported",
}


def key_status(provider: ProviderConfig) -> str:
    variable = provider.key_variable
    if not has_key(provider):
        return "Missing: enter one" + (f", or set {variable}" if variable else "")
    if provider.stored_key:
        return "Stored"
    return f"From {variable}" if variable and provider.kind != "simulator" else "None needed"


def setting_name(name: str) -> str:
    return SETTINGS.get(name) or name.replace("_", " ").capitalize()


def readable_problem(problem: str) -> str:
    """With the path of a composition file put as a page would: `Procedure 1, requires: …`."""
    found = _PATH.match(problem)
    if not found or found[1] not in Composition.model_fields:
        return problem
    setting, path, message = found.groups()
    if setting == "procedures":
        path = re.sub(r"^\[(\d+)\]\.?", lambda row: f" {int(row[1]) + 1} ", path).rstrip()
    path = re.sub(r"\[\d+\]$", "", re.sub(r"^\.", " ", path))
    return f"{setting_name(setting)}{path}: {message.replace('String should', 'it should')}"
