"""The parts of a composition that shape a decision, prepared for fast use."""

import hashlib
from dataclasses import replace
from functools import cached_property, lru_cache

import msgspec

from levers.core.composition import Composition
from levers.core.cues import Matchers
from levers.core.learned.rule import LearnedRule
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
        self.learned, self.learned_scope = (
            LearnedRule(one.map.weights, one.point.cutoff, composition.strikes_in(one))
            if one and one.point  # Too short a history gives no cut-off.
            else None
            for one in composition.learned_maps
        )
        self.is_semantic = bool(self.learned and self.learned.embedding_model)
        self.has_scope = composition.has_scope
        self.keyworded = self.mapped = DomainTemplate(self.keywords).mapped_tools
        if learned := composition.learned_keywords:
            # Only the tools that it could judge may be withheld, whatever keywords the rest have.
            self.mapped = frozenset(learned.map.weights.tools if self.learned else ())
        self.prerequisites = prerequisites_by_tool(composition.procedures)
        self.capabilities = composition.active_capabilities
        self.enforced_capabilities = composition.enforced_capabilities
        self.scope_keywords = composition.scope.keywords if composition.scope else []
        self.withholds_tools = composition.withholds_tools
        grouped = (tool for group in self.capabilities.values() for tool in group.tools)
        self.deferrable = self.mapped.union(grouped).difference(composition.always_include_tools)

    def matchers(self, toolset: Toolset) -> Matchers:
        if not self.has_scope:
            return self.unscoped_matchers
        return _scoped_matchers(self, toolset.names - toolset.unroutable)

    @cached_property
    def unscoped_matchers(self) -> Matchers:
        groups = {name: group.keywords for name, group in self.capabilities.items()}
        vocabulary = self.learned.scorer.vocabulary if self.learned else None
        return Matchers(
            KeywordMatcher(self.keywords), KeywordMatcher(groups), KeywordMatcher({}), vocabulary
        )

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
            [rule and rule.digest for rule in (self.learned, self.learned_scope)],
            self.composition.learned_keywords is None,
        ]
        return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:16]


@lru_cache(maxsize=512)
def _scoped_matchers(rules: Rules, tool_names: frozenset[str]) -> Matchers:
    """In scope are all the tenant's keywords, and the subjects of its tools."""
    groups = (group.keywords for group in rules.capabilities.values())
    lists = (rules.scope_keywords, subjects_of(tool_names), *rules.keywords.values(), *groups)
    scope = KeywordMatcher({"scope": {keyword for keywords in lists for keyword in keywords}})
    return replace(rules.unscoped_matchers, scope=scope, learned_scope=rules.learned_scope)
