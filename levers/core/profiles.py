"""What each model can do. Ids are matched whole: `claude-opus-5` is not `claude-opus-5-5`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

Forcing = Literal["always", "unless_thinking", "never"]


@dataclass(frozen=True, slots=True)
class ModelProfile:
    """The defaults are the cautious answers, which an unknown model gets."""

    forcing: Forcing = "never"
    thinks_by_default: bool = True
    # Its thinking blocks are signed over `tools`, and are refused once that list changes.
    binds_tools: bool = True
    tool_changes: bool = False
    cache_minimum: int = 4096
    cache_minutes: int = 5  # Where the request cannot ask for a lifetime.
    tool_prompt_tokens: int = 0  # What the provider adds to a prompt that has any tool.


class Unforceable(NamedTuple):
    cause: Literal["thinking", "model_never", "unknown_model", "provider"]
    reason: str


def _family(prefix: str, names: str, profile: ModelProfile) -> dict[str, ModelProfile]:
    return {prefix + name: profile for name in names.split()}


# Where the check on `tools` depends on the account, it is taken to apply. The hidden prompt is
# published for opus-4-6 and opus-5 alone; the others borrow the nearer figure.
PROFILES: Mapping[str, ModelProfile] = {
    **_family(
        "claude-",
        "haiku-4-5 opus-4-5 opus-4-6",
        ModelProfile("unless_thinking", False, False, False, 4096, 5, 497),
    ),
    "claude-sonnet-4-6": ModelProfile("unless_thinking", False, False, False, 1024, 5, 497),
    "claude-opus-4-7": ModelProfile("always", False, False, False, 2048, 5, 286),
    "claude-opus-4-8": ModelProfile("always", False, False, True, 1024, 5, 286),
    "claude-sonnet-5": ModelProfile("always", True, False, False, 1024, 5, 286),
    **_family(
        "claude-", "opus-5 fable-5 mythos-5", ModelProfile("always", True, False, True, 512, 5, 286)
    ),
    "claude-haiku-5-5": ModelProfile("always", True, True, True, 512, 5, 286),
    **_family(
        "claude-",
        "sonnet-5-5 opus-5-5 fable-5-1 mythos-5-1 opus-5-6 sonnet-5-6 fable-5-2 mythos-5-2",
        ModelProfile("never", True, True, True, 512, 5, 286),
    ),
    **_family("gpt-", "5.4 5.4-mini 5.5", ModelProfile("always", False, False, False, 1024)),
    **_family(
        "gpt-",
        "5.6-sol 5.6-terra 5.6-luna 6-astra 6-sol 6-luna 6.1-sol 6.1-terra 6.2-sol 6.2-astra "
        "6.3-astra",
        ModelProfile("always", True, False, True, 1024, 30),
    ),
}
_SNAPSHOT_DATE = re.compile(r"-\d{4}-?\d\d-?\d\d$")


def profile_for(model: str, added: Mapping[str, ModelProfile]) -> ModelProfile | None:
    """The operator's profile for a model, else ours, else None."""
    return added.get(model) or added.get(family := undated(model)) or PROFILES.get(family)


def undated(model: str) -> str:
    return _SNAPSHOT_DATE.sub("", model)


def why_unforceable(
    model: str, added: Mapping[str, ModelProfile], *, thinking_enabled: bool
) -> Unforceable | None:
    """Only `enabled` thinking stands in the way; adaptive thinking does not."""
    profile = profile_for(model, added)
    if profile is None:
        return Unforceable("unknown_model", f"{model} has no profile, so it is not forced.")
    if profile.forcing == "never":
        return Unforceable("model_never", f"{model} never accepts a forced tool_choice.")
    if profile.forcing == "unless_thinking" and thinking_enabled:
        reason = f"{model} rejects a forced tool_choice while extended thinking is enabled."
        return Unforceable("thinking", reason)
    return None
