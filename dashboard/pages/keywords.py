"""The keyword map editor."""

from dataclasses import dataclass

from django.http import QueryDict

from dashboard.pages.editing import editor_view, split_list
from levers.actors import Actor, Right
from levers.core.composition import Composition
from levers.core.routing import DEFAULT_PINS
from levers.core.validation import CompositionError
from levers.models import Tenant
from telemetry.misses import misses_by_tool


@dataclass(frozen=True)
class Entries:
    """The map as it stands in the form, which may not be valid."""

    keywords: dict[str, list[str]]
    pins: list[str]
    is_learned: bool = False

    @classmethod
    def of(cls, composition: Composition) -> "Entries":
        is_learned = composition.learned_keywords is not None
        return cls(composition.tool_trigger_keywords, composition.always_include_tools, is_learned)

    @classmethod
    def posted(cls, form: QueryDict) -> "Entries":
        keywords: dict[str, list[str]] = {}
        for tool, text in zip(form.getlist("tool"), form.getlist("keywords"), strict=False):
            if words := split_list(text):
                keywords.setdefault(tool.strip(), []).extend(words)
        return cls(keywords, form.getlist("pinned"))

    def applied_to(self, composition: Composition) -> Composition:
        if "" in self.keywords:
            raise CompositionError("Name the tool that the keywords in the last row belong to.")
        # In their old order, so that saving an untouched page changes nothing.
        pins = [tool for tool in composition.always_include_tools if tool in self.pins]
        pins += [tool for tool in self.pins if tool not in pins]
        return composition.changed(tool_trigger_keywords=self.keywords, always_include_tools=pins)

    def context(self, tenant: Tenant, actor: Actor) -> dict[str, object]:
        catalogue = tenant.catalogue.order_by("-tokens", "name").values(
            "name", "description", "tokens"
        )
        tools: dict[str, dict[str, object]] = {tool["name"]: dict(tool) for tool in catalogue}
        for name in [*self.keywords, *self.pins]:
            is_stranger = bool(catalogue) and name not in DEFAULT_PINS
            tools.setdefault(name, {"name": name, "is_unknown": is_stranger})
        tools.pop("", None)
        misses = misses_by_tool(tenant)
        own = (tenant.live.overrides or {}).get("tool_trigger_keywords") or {}
        for name, tool in tools.items():
            tool["is_own"] = name in own
            tool["keywords"] = ", ".join(self.keywords.get(name, ()))
            tool["pinned"], tool["misses"] = name in self.pins, misses[name]
        return {
            "tools": tools.values(),
            "nameless_keywords": ", ".join(self.keywords.get("", ())),
            "is_learned": self.is_learned,
            "has_catalogue": bool(catalogue),
            "may_see_base": tenant.extends and actor.may(Right.VIEW, tenant.extends),
            "has_followers": tenant.followers.exists(),
        }


keywords = editor_view(Entries, "keywords", then="routing")
