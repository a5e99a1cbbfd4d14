"""What a tenant's modes make of a decision and of a reply, for the gateway and runtime alike."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from levers.core.composition import Composition, Scope
from levers.core.decision import Decision
from levers.core.events import (
    ExtensionEvent,
    ForceCheckedEvent,
    LeverEvent,
    ProcedureSelectionEvent,
    RefusalEvent,
    Stamp,
    refusal,
)
from levers.core.forcing import Abstention, Selection
from levers.core.procedures import Block
from levers.core.profiles import Unforceable
from levers.core.refusals import Kind


@dataclass(slots=True)
class Plan:
    """How a turn begins. With `answer` or `stop`, the model is not called."""

    force: Selection | None = None
    answer: str = ""
    stop: RefusalEvent | None = None
    events: list[LeverEvent] = field(default_factory=list)

    @property
    def calls_model(self) -> bool:
        return not (self.answer or self.stop)


def plan_turn(
    composition: Composition,
    decision: Decision,
    stamp: Stamp,
    model: str,
    why_unforceable: Callable[[str], Unforceable | None],
    *,
    can_answer: bool = True,
) -> Plan:
    plan = Plan()
    if composition.intent_filter_mode != "off":
        plan.events.append(_intent_classified(composition, decision, stamp))
    if composition.scope_filter_mode != "off" and not decision.in_scope:
        if composition.scope_filter_mode == "enforce" and can_answer:
            kind, reason = Kind.SCOPE_REFUSAL, "It got the refusal message, with no model call."
            plan.answer = (composition.scope or Scope()).refusal_message
        elif composition.scope_filter_mode == "enforce":
            kind, reason = Kind.UNENFORCED, "The provider's stored conversation needed this call."
        else:
            kind, reason = Kind.UNENFORCED, "Enforce would have refused this message."
        plan.events.append(refusal(stamp, kind, "off_topic", reason, model=model))
    mode, forcing = composition.procedural_force_tool_choice, decision.forcing
    if plan.answer or mode == "off" or forcing is None:
        return plan
    about = {"procedure_id": forcing.procedure_id, "model": model}
    if isinstance(forcing, Abstention):
        cause, reason = forcing.cause, forcing.reason
        plan.events.append(
            refusal(stamp, Kind.ABSTENTION, cause, reason, tool=forcing.tool, **about)
        )
    elif obstacle := why_unforceable(forcing.pre_tool):
        kind = Kind.HARD_STOP if mode == "hard" else Kind.FORCING_REFUSAL
        refused = refusal(stamp, kind, *obstacle, tool=forcing.pre_tool, **about)
        plan.stop = refused if mode == "hard" else None
        plan.events.append(refused)
    else:
        plan.force = forcing
        plan.events.append(
            ProcedureSelectionEvent(
                *stamp.fields,
                procedure_id=forcing.procedure_id,
                action_tool=forcing.action_tool,
                pre_tool=forcing.pre_tool,
                force_mode=mode,
                candidate_count=forcing.candidate_count,
                model=model,
            )
        )
    return plan


def _intent_classified(
    composition: Composition, decision: Decision, stamp: Stamp
) -> ExtensionEvent:
    verdict = decision.verdict
    payload = {
        "mode": composition.intent_filter_mode,
        "label": verdict.label,
        "confidence": verdict.confidence,
        "matched_tool_keywords": {
            tool: list(keywords) for tool, keywords in verdict.matched_tool_keywords.items()
        },
    }
    return ExtensionEvent(*stamp.fields, "intent_classified", payload)


def check_force(
    stamp: Stamp, force: Selection, called: Collection[str], model: str
) -> tuple[ForceCheckedEvent, RefusalEvent | None]:
    """A 200 does not prove that a force was honoured."""
    checked = ForceCheckedEvent(*stamp.fields, force.pre_tool, force.pre_tool in called)
    if checked.honoured:
        return checked, None
    reason = f"{model} was told to call {force.pre_tool}, and did not."
    about = {"procedure_id": force.procedure_id, "tool": force.pre_tool, "model": model}
    return checked, refusal(stamp, Kind.UNHONOURED_FORCE, "ignored", reason, **about)


def block_event(stamp: Stamp, kind: Kind, block: Block, model: str) -> RefusalEvent:
    about = {"procedure_id": block.procedure_id, "tool": block.tool, "model": model}
    return refusal(stamp, kind, block.cause, block.reason, **about)


def stop_message(stop: RefusalEvent) -> str:
    procedure = f" (procedure {stop.procedure_id})" if stop.procedure_id else ""
    return f"Hard forcing stopped this turn{procedure}: {stop.reason}"
