"""The models that the runtime calls, and the roles that they are assigned to."""

from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from levers.core.fields import Name
from levers.core.validation import Schema, unknown

DEFAULT_ROLE = "default"  # What reports call the model of a turn that no role takes.
# Each role, with what calls it. The others are for `get_chat_model` in your own code.
ROLES = {
    "action": "action turns",
    "summary": "the episode job",
    "critic": "",
    "router": "",
    "reflection": "",
    "consolidation": "",
}


def _check_role(role: str) -> str:
    if role not in ROLES:
        raise ValueError(unknown("role", role, ROLES))
    return role


Role = Annotated[str, AfterValidator(_check_role)]


class Thinking(Schema):
    model_config = ConfigDict(extra="allow")

    type: Name
    budget_tokens: int | None = None


class ModelConfig(Schema):
    """Whatever is set here reaches the provider as it is, and nothing else is filled in."""

    model_name: Name
    thinking: Thinking | None = None
    effort: Name | None = None
    max_tokens: int | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        if self.thinking and self.thinking_enabled:
            budget = self.thinking.budget_tokens or 0
            if budget < 1024 or (self.max_tokens and budget >= self.max_tokens):
                raise ValueError(
                    "enabled thinking needs a `budget_tokens` of at least 1024, under `max_tokens`"
                )
        return self

    @property
    def thinking_enabled(self) -> bool:
        return self.thinking is not None and self.thinking.type == "enabled"
