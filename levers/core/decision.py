"""The one decision function. Live traffic, imports, previews and replay all call `decide`."""

import hashlib
from collections.abc import Iterable
from functools import cached_property

import msgspec
from msgspec import Struct

from levers.core.classifier import Cue, IntentVerdict, classify, cue_of
from levers.core.composition import Composition
from levers.core.conversation import Exchange
from levers.core.matching import KeywordMatcher
from levers.core.routing import DomainTemplate, Reason, keep_reasons
from levers.core.tools import Toolset

# Raise this when a change to the code can alter a decision: stored turns are then replayed.
LOGIC_REVISION = 1


class Rules:
    """The parts of a composition that shape a decision, prepared for fast use."""

    def __init__(self, composition: Composition) -> None:
        self.domain = DomainTemplate(composition.tool_trigger_keywords)
        self.mapped = self.domain.mapped_tools
        self.pins = composition.always_include_tools
        self.prerequisites: dict[str, list[str]] = {}
        for procedure in composition.procedures:
            self.prerequisites.setdefault(procedure.action_tool, []).extend(procedure.preconditions)

    @cached_property
    def matcher(self) -> KeywordMatcher:
        return KeywordMatcher(self.domain.tool_trigger_keywords)

    @cached_property
    def digest(self) -> str:
        """Equal for versions that decide alike, so that switching a mode needs no replay."""
        parts = [LOGIC_REVISION, self.domain.tool_trigger_keywords, self.pins, self.prerequisites]
        return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:16]


class Situation(Struct, frozen=True, omit_defaults=True):
    """Everything a decision reads, apart from the tools. It is stored with the turn."""

    message: str | None  # Masked. None when it is too long to judge, or was never seen.
    history: tuple[Exchange, ...] = ()
    chosen: tuple[str, ...] = ()  # Tools named by the caller's `tool_choice`.
    must_call: bool = False  # The caller demands some tool call, without saying which.
    referenced: tuple[str, ...] = ()  # Tools that the history points to by reference.


class Decision(Struct, frozen=True):
    verdict: IntentVerdict
    kept: tuple[str, ...]  # In the caller's order.
    reasons: dict[str, Reason]
    saved_tokens: int


def decide(
    rules: Rules, situation: Situation, toolset: Toolset, cues: Iterable[Cue] | None = None
) -> Decision:
    """Choose a turn's tools. `cues`, newest first, stand in for a history held by the provider."""
    if cues is None:
        cues = (cue_of(exchange, rules.matcher) for exchange in reversed(situation.history))
    verdict = classify(situation.message, cues, rules.matcher, toolset.names)
    if situation.must_call and verdict.label == "knowledge":
        verdict = IntentVerdict("ambiguous", 0.3)
    always: dict[Reason, Iterable[str]] = {
        Reason.CALLER_CHOICE: situation.chosen,
        Reason.PINNED: rules.pins,
        Reason.BUILT_IN: toolset.unroutable,
        Reason.HISTORY: situation.referenced,
    }
    reasons = keep_reasons(verdict, toolset.names, rules.mapped, always, rules.prerequisites)
    kept = [tool for tool in toolset.tools if tool.name in reasons]
    saved_tokens = toolset.tokens - sum(tool.tokens for tool in kept)
    return Decision(verdict, tuple(tool.name for tool in kept), reasons, saved_tokens)
