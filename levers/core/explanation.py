"""A decision in plain sentences, lever by lever."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from levers.core.composition import Composition
from levers.core.decision import Decision
from levers.core.forcing import Abstention
from levers.core.routing import Reason
from levers.core.scope import ScopeVerdict
from levers.core.tools import Toolset

_KEPT = {
    Reason.TOPIC: "the conversation's topic",
    Reason.LEARNED: "the learned map cannot rule it out",
    Reason.PINNED: "pinned",
    Reason.UNMAPPED: "the map does not cover it",
    Reason.BUILT_IN: "built in",
    Reason.CALLER_CHOICE: "the caller's tool_choice",
    Reason.HISTORY: "the history refers to it",
    Reason.PREREQUISITE: "a prerequisite",
    Reason.UNSURE: "nothing can be ruled out",
}
_SCOPE = {
    ScopeVerdict.UNDEFINED: "No scope is defined.",
    ScopeVerdict.KEYWORD: "It has one of the tenant's keywords, or a tool's subject.",
    ScopeVerdict.LEARNED: "It is like the examples that are in scope.",
    ScopeVerdict.COURTESY: "Greetings, thanks and a bare yes or no always pass.",
    ScopeVerdict.FOLLOW_UP: "It follows up on a conversation that is in scope.",
    ScopeVerdict.UNREADABLE: "It has no words that can be judged.",
    ScopeVerdict.OFF_TOPIC: "Nothing in it is of the tenant's scope, and it is no follow-up.",
}


class LeverNote(Struct, frozen=True):
    lever: str
    mode: str
    decision: str
    reason: str


class ToolNote(Struct, frozen=True):
    name: str
    is_kept: bool
    reason: str


def explain_levers(composition: Composition, decision: Decision, total: int) -> list[LeverNote]:
    verdict, modes = decision.verdict, {c.mode for c in composition.active_capabilities.values()}
    sureness = f"The verdict is {verdict.label}, with confidence {verdict.confidence}."
    is_action, outside = verdict.label == "action", decision.outside.difference(decision.kept)
    notes = [
        LeverNote("Forcing", composition.procedural_force_tool_choice, *_forcing(decision)),
        LeverNote(
            "Tool routing",
            composition.tool_routing_mode,
            f"Keep {len(decision.kept)} of {total} tools",
            sureness,
        ),
        LeverNote(
            "Memory filter",
            composition.intent_filter_mode,
            "Load pinned memory only" if is_action else "Load all memory",
            f"It is {'an' if is_action else 'not an'} action turn.",
        ),
        LeverNote(
            "Scope filter",
            composition.scope_filter_mode,
            "Let it pass" if decision.in_scope else "Refuse it",
            _SCOPE[decision.scope],
        ),
        LeverNote(
            "Lazy tooling",
            "enforce" if "enforce" in modes else "observe" if modes else "off",
            f"Withhold {len(outside)} of other capabilities" if outside else "Withhold nothing",
            f"It matches {_listed(decision.capabilities) or 'no capability'}.",
        ),
    ]
    return [_as_wish(note) if note.mode in ("off", "observe") else note for note in notes]


def _as_wish(note: LeverNote) -> LeverNote:
    return replace(note, decision=f"Would {note.decision[0].lower()}{note.decision[1:]}")


def _forcing(decision: Decision) -> tuple[str, str]:
    forcing = decision.forcing
    if forcing is None:
        return "Force nothing", "The message asks for no action with an unmet prerequisite."
    if isinstance(forcing, Abstention):
        return "Abstain", forcing.reason
    reason = f"Procedure {forcing.procedure_id} needs it before {forcing.action_tool}."
    return f"Force {forcing.pre_tool}", reason


def explain_tools(decision: Decision, toolset: Toolset, *, quotes: bool = True) -> list[ToolNote]:
    """The kept tools first. Without `quotes`, no word of the message is given away."""
    notes = [_tool_note(decision, tool.name, quotes) for tool in toolset.tools]
    return sorted(notes, key=lambda note: not note.is_kept)


def _tool_note(decision: Decision, name: str, quotes: bool) -> ToolNote:
    reason = decision.reasons.get(name)
    weighing = decision.weighing
    if reason is None:
        why = "too unlikely" if weighing else "no keyword matches"
        return ToolNote(name, False, "another capability's" if name in decision.outside else why)
    if quotes and reason is not Reason.KEYWORD and (terms := learned_terms(decision, name)):
        return ToolNote(name, True, f"learned from {', '.join(terms)}")
    keywords = decision.verdict.matched_tool_keywords.get(name, ()) if quotes else ["a keyword"]
    return ToolNote(name, True, _KEPT.get(reason) or f"matches {_listed(keywords)}")


def learned_terms(decision: Decision, tool: str) -> list[str]:
    """What spoke most for a tool, if a learned map had a part in keeping it."""
    weighing, reason = decision.weighing, decision.reasons.get(tool)
    is_weighed = reason in (Reason.KEYWORD, Reason.TOPIC, Reason.LEARNED)
    return (
        weighing.speaking_for(tool)
        if weighing and is_weighed and tool in weighing.scorer.columns
        else []
    )


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))
