"""What a valid composition will fail to do, said before it is published."""

from collections.abc import Iterator, Mapping, Set

from levers.core.composition import Composition
from levers.core.procedures import Procedure
from levers.core.profiles import ModelProfile, why_unforceable
from levers.core.routing import DEFAULT_PINS
from levers.core.rules import Rules
from levers.core.terms import is_everyday
from levers.core.validation import unknown

# More strangers than this are seldom typos, and a line for each would bury the other advice.
_MOST_SUGGESTIONS = 3


def advise(
    composition: Composition, catalogue: Set[str], profiles: Mapping[str, ModelProfile]
) -> list[str]:
    remarks = [*_never_forces(composition, profiles), *_unknown_tools(composition, catalogue)]
    remarks += [
        f"the keyword {keyword!r} of {tool} matches nearly any message."
        for tool, keywords in composition.tool_trigger_keywords.items()
        for keyword in keywords
        if is_everyday(keyword)
    ]
    for procedure in composition.procedures:
        remarks += [
            f"procedure {procedure.id}: {text!r} is prose. The runtime shows it to the model, but "
            "it is never forced or checked."
            for text in procedure.prose
        ]
    if (learned := composition.learned_keywords) and not learned.point:
        remarks.append(
            f"learned_keywords: its history is too short for a recall of {learned.recall}, so "
            "every tool is kept, whatever keywords it has."
        )
    if (learned := composition.learned_scope) and not learned.point:
        remarks.append("learned_scope: it had too few examples, so it is not used.")
    if composition.scope_filter_mode != "off" and not composition.has_scope:
        remarks.append("scope: it has no keywords, so every message is in scope.")
    return remarks


def _never_forces(composition: Composition, profiles: Mapping[str, ModelProfile]) -> Iterator[str]:
    mode = composition.procedural_force_tool_choice
    if mode == "off":
        return
    never = "This composition can never force"
    with_tools = [procedure for procedure in composition.procedures if procedure.prerequisites]
    if not with_tools:
        yield f"{never}: no procedure has a tool's name as a precondition."
    rules = Rules(composition)
    unmatched = [procedure for procedure in with_tools if not _can_match(procedure, rules)]
    for procedure in unmatched:
        who = never if unmatched == with_tools else f"procedure {procedure.id} is never forced"
        yield f"{who}: {procedure.action_tool} has no keywords, so no message can ask for it."
    model = composition.model_for("action")
    if model and with_tools:
        thinks = model.thinking_enabled
        if obstacle := why_unforceable(model.model_name, profiles, thinking_enabled=thinks):
            then = "stop" if mode == "hard" else "go unforced, with a WARN"
            yield (
                f"{never} in the runtime: {obstacle.reason} Turns that need it will {then}. "
                "Route the action role to a model that can be forced."
            )


def _can_match(procedure: Procedure, rules: Rules) -> bool:
    return procedure.action_tool in rules.keyworded | rules.mapped


def _unknown_tools(composition: Composition, catalogue: Set[str]) -> Iterator[str]:
    """Until the catalogue has tools, the keyword map is all that there is to go by."""
    mapped = composition.tool_trigger_keywords
    known = {*(catalogue or mapped), *DEFAULT_PINS}
    uses = [
        (f"procedure {procedure.id}", tool)
        for procedure in composition.procedures
        for tool in (procedure.action_tool, *procedure.prerequisites)
    ]
    if catalogue:
        groups = composition.capabilities.items()
        uses += [(f"capability {name}", tool) for name, group in groups for tool in group.tools]
        uses += [("keyword map", tool) for tool in sorted(mapped)]
        if learned := composition.learned_keywords:
            uses += [("struck_out", tool) for tool in learned.struck_out]
    strangers = [(place, tool) for place, tool in uses if tool not in known]
    source = "the catalogue" if catalogue else "the keyword map, and the catalogue is empty"
    for place, tool in strangers[:_MOST_SUGGESTIONS]:
        yield f"{place}: not in {source}: {unknown('tool', tool, sorted(known))}"
    if rest := strangers[_MOST_SUGGESTIONS:]:
        yield f"also not in {source}: {', '.join(tool for _, tool in rest)}"
