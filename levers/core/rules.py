"""The parts of a composition that shape a decision, prepared for fast use."""

import hashlib
from functools import cached_property, lru_cache

import msgspec

from levers.core.composition import Composition
from levers.core.cues import Matchers
from levers.core.matching import KeywordMatcher
from levers.core.procedures import prerequisites_by_tool
from levers.core.routing import DomainTemplate
from levers.core.scope import subjects_of
from levers.core.tools import Toolset

# Raise this when a change to the code can alter a decision: stored turns are then replayed.
LOGIC_REVISION = 2


class Rules:
    def __init__(self, composition: Composition) -> None:
        self.composition = composition
        self.keywords = composition.tool_trigger_keywords
        self.mapped = DomainTemplate(self.keywords).mapped_tools
        self.prerequisites = prerequisites_by_tool(composition.procedures)
        self.capabilities = composition.active_capabilities
        self.enforced_capabilities = composition.enforced_capabilities
        self.scope_keywords = composition.scope.keywords if composition.scope else []
        self.withholds_tools = composition.withholds_tools
        grouped = (tool for group in self.capabilities.values() for tool in group.tools)
        self.deferrable = self.mapped.union(grouped).difference(composition.always_include_tools)

    def matchers(self, toolset: Toolset) -> Matchers:
        if not self.scope_keywords:
            return self.unscoped_matchers
        return _scoped_matchers(self, toolset.names - toolset.unroutable)

    @cached_property
    def unscoped_matchers(self) -> Matchers:
        groups = {name: group.keywords for name, group in self.capabilities.items()}
        return Matchers(KeywordMatcher(self.keywords), KeywordMatcher(groups), KeywordMatcher({}))

    @cached_property
    def digest(self) -> str:
        """Equal for versions that decide alike, so that switching a mode needs no replay."""
        groups = {name: (group.keywords, group.tools) for name, group in self.capabilities.items()}
        pins = self.composition.always_include_tools
        parts = [
            LOGIC_REVISION,
            self.keywords,
            pins,
            self.prerequisites,
            groups,
            self.scope_keywords,
        ]
        return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:16]


@lru_cache(maxsize=512)
def _scoped_matchers(rules: Rules, tool_names: frozenset[str]) -> Matchers:
    """In scope are all the tenant's keywords, and the subjects of its tools."""
    groups = (group.keywords for group in rules.capabilities.values())
    lists = (rules.scope_keywords, subjects_of(tool_names), *rules.keywords.values(), *groups)
    scope = KeywordMatcher({"scope": {keyword for keywords in lists for keyword in keywords}})
    return Matchers(rules.unscoped_matchers.tools, rules.unscoped_matchers.capabilities, scope)
