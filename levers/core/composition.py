"""The schema of a composition. Files, forms, the API and the Python API are checked against it."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError, model_validator

from levers.core.fields import (
    ForceSwitch,
    Instructions,
    KeywordMap,
    Keywords,
    Name,
    Prose,
    Slug,
    Switch,
)
from levers.core.learned.schema import IN_SCOPE, Learned, Terms
from levers.core.learned.striking import Strikes
from levers.core.procedures import Procedure, check_procedures
from levers.core.providers import by_longest_prefix
from levers.core.roles import ModelConfig, Role
from levers.core.routing import DEFAULT_PINS
from levers.core.validation import Schema

_FORCE, _FORCE_AS_FLAG = "procedural_force_tool_choice", "procedural_force_first_action_tool"
_FLAG = TypeAdapter(bool)
MODE_SETTINGS = (_FORCE, "tool_routing_mode", "intent_filter_mode", "scope_filter_mode")
# What expires, by the setting that says when.
RETAINED = {
    "text_retention_days": "Conversation text",
    "row_retention_days": "Turns and calls",
    "selection_retention_days": "Selection events",
    "refusal_retention_days": "Refusal events",
}
_USUAL_DAYS = 400  # So that a month can be looked into beside the same one a year before.


class Capability(Schema):
    mode: Switch = "observe"
    keywords: Keywords = []
    tools: list[Name] = []

    @model_validator(mode="after")
    def _require_keywords(self) -> Self:
        if self.mode == "enforce" and not self.keywords:
            raise ValueError("with no `keywords` it could never bring its tools back once withheld")
        return self


class Scope(Schema):
    keywords: Keywords = []
    refusal_message: Prose = "Sorry, I can't help with that here."


class LeverSettings(Schema):
    """What a stored composition and a `FrameworkConfig` spell alike."""

    procedural_force_tool_choice: ForceSwitch = "off"
    tool_routing_mode: Switch = "off"
    intent_filter_mode: Switch = "off"
    scope_filter_mode: Switch = "off"
    lazy_tooling: bool = True
    tool_delivery: Literal["auto", "filter", "grow", "defer", "restrict"] = "auto"
    always_include_tools: list[Name] = list(DEFAULT_PINS)
    procedures: Annotated[list[Procedure], AfterValidator(check_procedures)] = []
    capabilities: dict[Name, Capability] = {}
    scope: Scope | None = None
    role_models: dict[Role, ModelConfig] = {}
    procedural_render_preflight_in_l1: bool = False
    manifest_cache_position: Literal["volatile", "cached"] = "volatile"
    learned_keywords: Learned | None = None
    learned_scope: Learned | None = None
    never_learn: Terms = []

    @classmethod
    def respelt(cls, data: dict[str, Any]) -> dict[str, Any]:
        if _FORCE_AS_FLAG not in data:
            return data
        data = dict(data)
        try:
            is_on = _FLAG.validate_python(data.pop(_FORCE_AS_FLAG) or False)
        except ValidationError:
            raise ValueError(f"{_FORCE_AS_FLAG}: must be true or false") from None
        if is_on and data.setdefault(_FORCE, "soft") not in ("soft", "hard"):
            raise ValueError(f"{_FORCE_AS_FLAG}: true means `soft`, but {_FORCE} says otherwise")
        return data

    @model_validator(mode="after")
    def _refuse_unkept_promises(self) -> Self:
        """An operator must never believe that a guard is on when nothing enforces it."""
        if self.scope_filter_mode == "enforce" and not self.has_scope:
            raise ValueError(
                "scope_filter_mode: it cannot be enforced until `scope` has keywords, or has been "
                "learned from enough examples"
            )
        return self

    @model_validator(mode="after")
    def _check_learned_scope(self) -> Self:
        weights = self.learned_scope and self.learned_scope.map.weights
        if weights and (weights.tools.keys() - {IN_SCOPE} or weights.embedding_model):
            raise ValueError("learned_scope: it must be a map that `learn-scope` has made")
        return self

    @property
    def learned_maps(self) -> tuple[Learned | None, Learned | None]:
        return self.learned_keywords, self.learned_scope

    def strikes_in(self, learned: Learned | None) -> Strikes:
        return Strikes.of(learned.struck_out if learned else {}, self.never_learn)

    @property
    def has_scope(self) -> bool:
        is_learned = self.learned_scope and self.learned_scope.point
        return bool(is_learned or (self.scope and self.scope.keywords))

    @property
    def active_capabilities(self) -> dict[str, Capability]:
        groups = self.capabilities.items() if self.lazy_tooling else ()
        return {name: group for name, group in groups if group.mode != "off"}

    @property
    def enforced_capabilities(self) -> dict[str, Capability]:
        groups = self.active_capabilities.items()
        return {name: group for name, group in groups if group.mode == "enforce"}

    @property
    def withholds_tools(self) -> bool:
        """Whether L2 or L4 is enforced, so that a turn cannot show a miss."""
        return self.tool_routing_mode == "enforce" or bool(self.enforced_capabilities)


class AgentSettings(Schema):
    """What only the runtime reads."""

    model: ModelConfig | None = None
    system_prompt: Instructions = ""
    max_steps: int = Field(default=12, ge=1, le=200)
    tool_timeout_seconds: float = Field(default=30, gt=0, le=3600)
    turn_timeout_seconds: float = Field(default=300, gt=0, le=3600)


class _TenantSettings(Schema):
    slug: Slug
    name: Name | None = None
    extends: Slug | None = None
    default_provider: Name | None = None
    routes: dict[Name, Name] = {}
    text_retention_days: int = Field(default=30, ge=0, le=3650)
    # A week's calls tell which conversations depend on the gateway.
    row_retention_days: int | None = Field(default=None, ge=7, le=3650)
    selection_retention_days: int = Field(default=_USUAL_DAYS, ge=1, le=3650)
    refusal_retention_days: int = Field(default=_USUAL_DAYS, ge=1, le=3650)
    recall_target: float = Field(default=0.98, gt=0, lt=1)

    @property
    def retention(self) -> dict[str, int]:
        """Days, by setting. Text is held in turns, so by default they last at least as long."""
        rows = self.row_retention_days or max(_USUAL_DAYS, self.text_retention_days)
        return {name: getattr(self, name) for name in RETAINED} | {"row_retention_days": rows}

    def kept_shorter_than(self, other: "_TenantSettings") -> dict[str, int]:
        """The part of `retention` that would expire what the other keeps."""
        return {name: days for name, days in self.retention.items() if days < other.retention[name]}


class Composition(AgentSettings, LeverSettings, _TenantSettings):
    """Everything that configures one tenant."""

    mcp_servers: list[Name] = []
    write_episodes: bool = False
    tool_trigger_keywords: KeywordMap = {}
    learn_every_days: int = Field(default=0, ge=0, le=365)

    def provider_for(self, model: str, fallback: str) -> str:
        return by_longest_prefix(self.routes, model) or self.default_provider or fallback

    def model_for(self, role: str) -> ModelConfig | None:
        return self.role_models.get(role, self.model)

    def changed(self, **settings: object) -> "Composition":
        return Composition.parse(self.document() | settings)
