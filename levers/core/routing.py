"""L2: which tools a verdict keeps, and why."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeVar

from levers.core.classifier import IntentVerdict

DEFAULT_PINS = ("hydrate_context",)


class Reason(StrEnum):
    KEYWORD = "keyword"
    TOPIC = "topic"
    LEARNED = "learned"
    PINNED = "pinned"
    UNMAPPED = "unmapped"
    BUILT_IN = "built_in"
    CALLER_CHOICE = "caller_choice"
    HISTORY = "history"
    PREREQUISITE = "prerequisite"
    UNSURE = "unsure"


def keep_reasons(
    verdict: IntentVerdict | None,
    names: Set[str],
    mapped: Set[str],
    always: Mapping[Reason, Iterable[str]],
    prerequisites: Mapping[str, Sequence[str]],
    outside: Set[str] = frozenset(),
) -> dict[str, Reason]:
    """The reason for keeping each of `names` that is kept. L4 withholds those `outside`."""
    routed = names - outside if outside else names
    grounds: dict[Reason, Iterable[str]] = {
        Reason.KEYWORD: routed & set(verdict.matched_tool_keywords) if verdict else (),
        Reason.TOPIC: routed & verdict.inherited_tools if verdict else (),
        **always,
        Reason.LEARNED: routed & (verdict.possible_tools or set()) if verdict else (),
        Reason.UNMAPPED: routed - mapped,
        Reason.UNSURE: () if _can_narrow(verdict, names) else routed,
    }
    reasons: dict[str, Reason] = {}
    for reason, tools in reversed(grounds.items()):
        if tools:
            reasons.update(dict.fromkeys(names & set(tools), reason))
    if not prerequisites:
        return reasons
    needed = prerequisites_of(prerequisites.keys() & reasons.keys(), names, prerequisites)
    return dict.fromkeys(needed, Reason.PREREQUISITE) | reasons if needed else reasons


def prerequisites_of(
    tools: Iterable[str], names: Set[str], prerequisites: Mapping[str, Sequence[str]]
) -> set[str]:
    """Those of `names` that the tools need, directly or through one another."""
    needed, waiting = set[str](), list(tools)
    while waiting:
        for name in prerequisites.get(waiting.pop(), ()):
            if name in names and name not in needed:
                needed.add(name)
                waiting.append(name)
    return needed


def _can_narrow(verdict: IntentVerdict | None, names: Set[str]) -> bool:
    if verdict and verdict.possible_tools is not None:
        return True
    if verdict is None or not verdict.is_sure:
        return False
    return verdict.label == "knowledge" or not verdict.wanted.isdisjoint(names)


@dataclass(frozen=True)
class DomainTemplate:
    tool_trigger_keywords: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def mapped_tools(self) -> frozenset[str]:
        # A tool with no keywords could never be matched, so it counts as having no entry.
        return frozenset(tool for tool, keywords in self.tool_trigger_keywords.items() if keywords)


AnyTool = TypeVar("AnyTool")


def _name_of(tool: Any) -> str:
    name: str = getattr(tool, "name", None) or tool.__name__
    return name


def narrow_tools_for_intent(
    verdict: IntentVerdict | None,
    all_tools: Sequence[AnyTool],
    domain: DomainTemplate | None,
    *,
    always_include: Sequence[str] = DEFAULT_PINS,
) -> list[AnyTool]:
    """L2 alone, for a program that has its own verdict, and functions or tools with a `name`."""
    names = set(map(_name_of, all_tools))
    mapped = domain.mapped_tools if domain else frozenset()
    kept = keep_reasons(verdict, names, mapped, {Reason.PINNED: always_include}, {})
    return [tool for tool in all_tools if _name_of(tool) in kept]
