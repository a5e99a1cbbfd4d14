"""L4: withholds the tools of capabilities that the conversation is not about."""

from collections.abc import Iterable, Mapping, Set

from levers.core.classifier import classify
from levers.core.composition import Capability
from levers.core.cues import Cue
from levers.core.matching import KeywordMatcher, Text


def matched_capabilities(
    text: Text | None,
    earlier: Iterable[Cue],
    capabilities: Mapping[str, Capability],
    matcher: KeywordMatcher,
) -> frozenset[str]:
    """The classifier's own reading of the conversation, with capabilities in the place of tools."""

    def about_capabilities(cue: Cue) -> Cue:
        used = (name for name, group in capabilities.items() if cue.called & set(group.tools))
        said = cue.capabilities_asked_for, cue.capabilities_offered
        return Cue(cue.form, *said, cue.called.union(used), cue.is_open)

    verdict = classify(text, map(about_capabilities, earlier), matcher, capabilities.keys())
    return verdict.wanted if verdict.is_sure else frozenset()


def tools_outside(capabilities: Mapping[str, Capability], matched: Set[str]) -> frozenset[str]:
    """The tools that belong only to capabilities other than the matched ones."""
    if matched.isdisjoint(capabilities):
        return frozenset()
    inside = {tool for name in matched & capabilities.keys() for tool in capabilities[name].tools}
    return frozenset(tool for group in capabilities.values() for tool in group.tools) - inside
