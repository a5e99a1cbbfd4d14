"""What each model can do. Ids are matched whole: `claude-opus-5` is not `claude-opus-5-5`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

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


def _family(prefix: str, names: str, profile: ModelProfile) -> dict[str, ModelProfile]:
    return {prefix + name: profile for name in names.split()}


# Where the check on `tools` depends on the account, it is taken to apply.
PROFILES: Mapping[str, ModelProfile] = {
    **_family(
        "claude-",
        "haiku-4-5 opus-4-5 opus-4-6",
        ModelProfile("unless_thinking", False, False, False, 4096),
    ),
    "claude-sonnet-4-6": ModelProfile("unless_thinking", False, False, False, 1024),
    "claude-opus-4-7": ModelProfile("always", False, False, False, 2048),
    "claude-opus-4-8": ModelProfile("always", False, False, True, 1024),
    "claude-sonnet-5": ModelProfile("always", True, False, False, 1024),
    **_family("claude-", "opus-5 fable-5 mythos-5", ModelProfile("always", True, False, True, 512)),
    "claude-haiku-5-5": ModelProfile("always", True, True, True, 512),
    **_family(
        "claude-",
        "sonnet-5-5 opus-5-5 fable-5-1 mythos-5-1 opus-5-6 sonnet-5-6 fable-5-2 mythos-5-2",
        ModelProfile("never", True, True, True, 512),
    ),
    **_family("gpt-", "5.4 5.4-mini 5.5", ModelProfile("always", False, False, False, 1024)),
    **_family(
        "gpt-",
        "5.6-sol 5.6-terra 5.6-luna 6-astra 6-sol 6-luna 6.1-sol 6.1-terra 6.2-sol 6.2-astra "
        "6.3-astra",
        ModelProfile("always", True, False, True, 1024),
    ),
}
_SNAPSHOT_DATE = re.compile(r"-\d{4}-?\d\d-?\d\d$")


def profile_for(model: str, added: Mapping[str, ModelProfile]) -> ModelProfile | None:
    """The operator's profile for a model, else ours, else None."""
    undated = _SNAPSHOT_DATE.sub("", model)
    return added.get(model) or added.get(undated) or PROFILES.get(undated)
