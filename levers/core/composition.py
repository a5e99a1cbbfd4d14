"""The schema of a composition. Files, forms and the API are all checked against it."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from levers.core.matching import normalize
from levers.core.routing import DEFAULT_PINS
from levers.core.validation import Schema, unknown

Mode = Literal["off", "observe", "enforce"]
MODES: tuple[Mode, ...] = get_args(Mode)
ROLES = ("action", "summary", "critic", "router", "reflection", "consolidation")
# The editor splits on these, so a keyword that held one would not survive being saved there.
KEYWORD_SEPARATOR = re.compile(r"[,;，；、]")
_SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,49}")


def _false_is_off(value: Any) -> Any:
    """Most YAML tools turn a bare `off` into false."""
    return "off" if value is False or value == "false" else value


def _check_keyword(keyword: str) -> str:
    keyword = " ".join(keyword.split())
    if not keyword.rstrip("* "):
        raise ValueError(f"{keyword!r} would match every message; pin the tool instead")
    if KEYWORD_SEPARATOR.search(keyword):
        raise ValueError(f"{keyword!r} holds a comma or semicolon; list each keyword separately")
    if "*" in keyword[:-1]:
        raise ValueError(f"{keyword!r} has a * before its end; only a trailing * is supported")
    return keyword


def _without_repeats(keywords: list[str]) -> list[str]:
    distinct: dict[str, str] = {}
    for keyword in keywords:
        distinct.setdefault(normalize(keyword), keyword)
    return list(distinct.values())


def _check_role(role: str) -> str:
    if role not in ROLES:
        raise ValueError(unknown("role", role, ROLES))
    return role


def _check_slug(slug: str) -> str:
    if not _SLUG.fullmatch(slug):
        raise ValueError(f"{slug!r:.80} must be up to 50 lower-case letters, digits, - and _")
    return slug


def _check_name(name: str) -> str:
    if "\0" in name:
        raise ValueError(f"{name!r} holds a NUL character")
    return name


Slug = Annotated[str, AfterValidator(_check_slug)]
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(_check_name),
]
Keywords = Annotated[
    list[Annotated[Name, AfterValidator(_check_keyword)]],
    BeforeValidator(lambda value: [] if value is None else value),
    AfterValidator(_without_repeats),
]
KeywordMap = Annotated[
    dict[Name, Keywords],
    AfterValidator(lambda entries: {tool: words for tool, words in entries.items() if words}),
]
Switch = Annotated[Mode, BeforeValidator(_false_is_off)]
ForceMode = Annotated[Literal["off", "soft", "hard"], BeforeValidator(_false_is_off)]


class Thinking(Schema):
    model_config = ConfigDict(extra="allow")

    type: Name
    budget_tokens: int | None = None


class ModelConfig(Schema):
    model_name: Name
    thinking: Thinking | None = None


class Capability(Schema):
    mode: Switch = "observe"
    keywords: Keywords = []
    tools: list[Name] = []


class Procedure(Schema):
    id: Name
    action_tool: Name
    preconditions: list[Name] = []


class Scope(Schema):
    keywords: Keywords = []
    refusal_message: Name | None = None


class Composition(Schema):
    """Everything that configures one tenant."""

    slug: Slug
    name: Name | None = None
    default_provider: Name | None = None
    routes: dict[Name, Name] = {}
    text_retention_days: int = Field(default=30, ge=0, le=3650)

    tool_routing_mode: Switch = "off"
    tool_delivery: Literal["auto", "filter", "grow", "defer", "restrict"] = "auto"
    recall_target: float = Field(default=0.98, gt=0, lt=1)
    always_include_tools: list[Name] = list(DEFAULT_PINS)
    tool_trigger_keywords: KeywordMap = {}
    procedures: list[Procedure] = []

    model: ModelConfig | None = None
    role_models: dict[Annotated[str, AfterValidator(_check_role)], ModelConfig] = {}
    procedural_force_tool_choice: ForceMode = "off"
    intent_filter_mode: Switch = "off"
    scope_filter_mode: Switch = "off"
    lazy_tooling: bool = True
    manifest_cache_position: Literal["volatile", "cached"] = "volatile"
    capabilities: dict[Name, Capability] = {}
    scope: Scope | None = None

    @model_validator(mode="after")
    def _refuse_unkept_promises(self) -> Self:
        """An operator must never believe that a guard is on when nothing enforces it."""
        asked: dict[str, str] = {
            "procedural_force_tool_choice": self.procedural_force_tool_choice,
            "intent_filter_mode": self.intent_filter_mode,
            "scope_filter_mode": self.scope_filter_mode,
            "tool_delivery": self.tool_delivery,
        } | {f"capabilities.{name}.mode": group.mode for name, group in self.capabilities.items()}
        for path, value in asked.items():
            if value in ("hard", "enforce", "grow", "defer", "restrict"):
                raise ValueError(f"{path}: {value!r} is not available in this release")
        return self

    def inactive_settings(self) -> list[str]:
        """The settings in use that this release stores but does not act on."""
        return [
            name
            for name in _NOT_ACTED_ON
            if getattr(self, name) != Composition.model_fields[name].default
        ]

    def provider_for(self, model: str, fallback: str) -> str:
        prefixes = [prefix for prefix in self.routes if model.startswith(prefix)]
        if prefixes:
            return self.routes[max(prefixes, key=len)]
        return self.default_provider or fallback

    def changed(self, **settings: object) -> "Composition":
        return Composition.parse(self.document() | settings)


_NOT_ACTED_ON = (
    "model",
    "role_models",
    "procedural_force_tool_choice",
    "intent_filter_mode",
    "scope_filter_mode",
    "lazy_tooling",
    "manifest_cache_position",
    "capabilities",
    "scope",
)
