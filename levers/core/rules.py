"""The parts of a composition that shape a decision, prepared for fast use."""

import hashlib
from dataclasses import replace
from functools import cached_property

import msgspec

from levers.core.caching import cached_within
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
    def scope_matcher(self) -> KeywordMatcher:
        """All the tenant's keywords are in scope."""
        groups = (group.keywords for group in self.capabilities.values())
        lists = (self.scope_keywords, *self.keywords.values(), *groups)
        return KeywordMatcher({"scope": {keyword for keywords in lists for keyword in keywords}})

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


def _with_scope(rules: Rules, tool_names: frozenset[str]) -> Matchers:
    return replace(
        rules.unscoped_matchers,
        scope=rules.scope_matcher,
        learned_scope=rules.learned_scope,
        subjects=KeywordMatcher({"scope": subjects_of(tool_names)}),
        subject_bytes=_bytes_held(rules, tool_names),
    )


def _bytes_held(rules: Rules, tool_names: frozenset[str]) -> int:
    """A word takes about a kilobyte in a matcher, and few names have one in every ten letters."""
    return 50_000 + 100 * sum(map(len, tool_names))


_scoped_matchers = cached_within(64_000_000, _bytes_held, _with_scope)
