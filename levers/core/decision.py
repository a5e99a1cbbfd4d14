"""The one decision function. Live traffic, imports, previews and replay all call `decide`."""

from collections.abc import Iterable, Set
from itertools import islice, tee
from typing import TYPE_CHECKING

from msgspec import Struct

from levers.core.capabilities import matched_capabilities, tools_outside
from levers.core.classifier import UNSURE, IntentVerdict, classify
from levers.core.conversation import REMEMBERED_TURNS, Exchange
from levers.core.cues import Cue, cue_of
from levers.core.forcing import Abstention, Selection, select
from levers.core.learned.verdict import learned_verdict
from levers.core.matching import Text
from levers.core.phrasing import asks_for_nothing
from levers.core.routing import Reason, keep_reasons
from levers.core.rules import Rules
from levers.core.scope import ScopeVerdict, judge_scope
from levers.core.tools import Toolset

if TYPE_CHECKING:
    from levers.core.learned.scoring import Weighing

_NO_VERDICT = IntentVerdict("ambiguous", UNSURE)


class Situation(Struct, frozen=True, omit_defaults=True):
    """Everything a decision reads, apart from the tools. It is stored with the turn."""

    message: str | None  # Masked. None when it is too long to judge, or was never seen.
    history: tuple[Exchange, ...] = ()
    chosen: tuple[str, ...] = ()  # Tools named by the caller's `tool_choice`.
    must_call: bool = False  # The caller demands some tool call, without saying which.
    referenced: tuple[str, ...] = ()  # Tools that the history points to by reference.
    caller_chose: bool = False  # Its `tool_choice` is anything but auto.
    succeeded: tuple[str, ...] = ()  # Tools that have given a successful result.
    waived: tuple[str, ...] = ()  # Procedures that do not apply in the present state.


class Decision(Struct, frozen=True):
    """What the levers choose if all are enforced. Only `offered` depends on their modes."""

    verdict: IntentVerdict
    kept: tuple[str, ...]  # In the caller's order.
    reasons: dict[str, Reason]
    saved_tokens: int
    capabilities: frozenset[str]  # Those that the conversation matches.
    outside: frozenset[str]  # The tools that belong only to others.
    forcing: Selection | Abstention | None
    scope: ScopeVerdict
    offered: tuple[str, ...] | None  # None when the model may call every tool.
    weighing: "Weighing | None" = None  # What a learned map went by.
    lacks_meaning: bool = False  # Its map needs an embedding and had none, so all tools are kept.

    @property
    def forced_tool(self) -> str | None:
        return self.forcing.pre_tool if isinstance(self.forcing, Selection) else None

    @property
    def in_scope(self) -> bool:
        return self.scope is not ScopeVerdict.OFF_TOPIC


def decide(
    rules: Rules,
    situation: Situation,
    toolset: Toolset,
    cues: Iterable[Cue] | None = None,
    meaning: bytes = b"",
) -> Decision:
    """Decide a turn. `cues`, newest first, stand in for a history held by the provider.

    `meaning` is the message's embedding, which only a semantic map reads.
    """
    matchers = rules.matchers(toolset)
    if cues is None:
        cues = (cue_of(exchange, matchers) for exchange in reversed(situation.history))
    for_tools, for_learned, for_capabilities, for_scope = tee(cues, 4)
    text = None if situation.message is None else Text.of(situation.message)
    weighing, learned = None, rules.learned
    if learned:
        earlier = list(islice(for_learned, REMEMBERED_TURNS))
        weighing = learned.weigh(text, earlier, toolset.names, meaning)
    verdict = _NO_VERDICT
    if rules.keyworded or not weighing:
        verdict = classify(text, for_tools, matchers.tools, toolset.names)
    if learned:
        verdict = learned_verdict(verdict, rules.keyworded, weighing, learned.cutoff)
    if situation.must_call and (verdict.label == "knowledge" or (learned and not verdict.wanted)):
        verdict = _NO_VERDICT
    matched = outside = frozenset[str]()
    if rules.capabilities:
        groups = rules.capabilities
        matched = matched_capabilities(text, for_capabilities, groups, matchers.capabilities)
        outside = tools_outside(groups, matched)
    actions = verdict.wanted & rules.prerequisites.keys() & toolset.names
    always: dict[Reason, Iterable[str]] = {
        Reason.CALLER_CHOICE: situation.chosen,
        Reason.PINNED: rules.composition.always_include_tools,
        Reason.BUILT_IN: toolset.unroutable,
        Reason.HISTORY: situation.referenced,
        # Whatever L1 may force, also where L4 withholds the action itself.
        Reason.PREREQUISITE: [tool for action in actions for tool in rules.prerequisites[action]],
    }

    def keep(verdict: IntentVerdict | None, outside: Set[str]) -> dict[str, Reason]:
        names, needs = toolset.names, rules.prerequisites
        return keep_reasons(verdict, names, rules.mapped, always, needs, outside)

    reasons = keep(verdict, outside)
    kept = offered = toolset.in_order(reasons)
    is_routed = rules.composition.tool_routing_mode == "enforce"
    if rules.withholds_tools and (outside or not is_routed):
        # An observed capability may save a tool from being withheld, but never withholds one.
        enforced = outside & tools_outside(rules.enforced_capabilities, matched)
        offered = toolset.in_order(keep(verdict if is_routed else None, enforced))
    return Decision(
        verdict,
        kept,
        reasons,
        toolset.tokens_outside(kept),
        matched,
        outside & toolset.names,
        _forcing(rules, situation, toolset, verdict, text) if actions and text else None,
        judge_scope(text, for_scope, matchers) if rules.has_scope else ScopeVerdict.UNDEFINED,
        offered if rules.withholds_tools and len(offered) < len(toolset.tools) else None,
        weighing,
        rules.is_semantic and text is not None and not meaning,
    )


def _forcing(
    rules: Rules, situation: Situation, toolset: Toolset, verdict: IntentVerdict, text: Text
) -> Selection | Abstention | None:
    wanted = verdict.matched_tool_keywords.keys() if asks_for_nothing(text) else verdict.wanted
    return select(
        [p for p in rules.composition.procedures if p.id not in situation.waived],
        toolset.names & wanted,
        frozenset(situation.succeeded),
        toolset.names - toolset.unroutable,
        caller_chose=situation.caller_chose,
    )
