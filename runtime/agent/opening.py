"""Decides a turn of the runtime, and says how it begins."""

import logging
from dataclasses import dataclass, field

from levers.core.conversation import history_before_last, readable, split_turns
from levers.core.decision import Situation, decide
from levers.core.enforcement import Plan, plan_turn
from levers.core.events import Stamp, TurnEvent, decision_event, refusal
from levers.core.explanation import explain_levers, explain_tools
from levers.core.masking import mask, pseudonym
from levers.core.procedures import waived_procedures
from levers.core.refusals import Kind
from levers.core.roles import DEFAULT_ROLE
from levers.core.tools import Toolset
from levers.deciding import meaning_in_time
from runtime.agent.conversation import Conversation, as_core, succeeded_in
from runtime.agent.errors import TurnError
from runtime.agent.events import TurnDecidedEvent
from runtime.agent.host import Setup
from runtime.providers.messages import HumanMessage
from runtime.providers.router import why_not_forced

logger = logging.getLogger(__name__)


@dataclass
class Opening:
    plan: Plan
    role: str = DEFAULT_ROLE
    offered: tuple[str, ...] | None = None
    skips_memory: bool = False
    could_skip_memory: bool = False  # The filter observes, and would have.
    events: list[TurnEvent] = field(default_factory=list)


async def open_turn(
    setup: Setup, conversation: Conversation, message: str, toolset: Toolset, stamp: Stamp
) -> Opening:
    """If deciding fails, the turn has every tool. The gate still stands, and `hard` stops."""
    try:
        return await _decide(setup, conversation, message, toolset, stamp)
    except TurnError:
        raise
    except Exception as error:
        logger.debug("Deciding failed", exc_info=True)
        reason = mask(f"Deciding failed: {type(error).__name__}: {error}")
        fault = refusal(stamp, Kind.LEVER_FAULT, "decision_failed", reason)
        is_hard = setup.tenant.composition.procedural_force_tool_choice == "hard"
        return Opening(Plan(stop=fault if is_hard else None), events=[fault])


async def _decide(
    setup: Setup, conversation: Conversation, message: str, toolset: Toolset, stamp: Stamp
) -> Opening:
    tenant, composition = setup.tenant, setup.tenant.composition
    turns = split_turns([*map(as_core, [*conversation.history, HumanMessage(message)])])
    situation = Situation(
        readable(message),
        history_before_last(turns),
        succeeded=tuple(sorted(succeeded_in(conversation.history))),
        waived=waived_procedures(composition.procedures, conversation.head.state),
    )
    meaning = await meaning_in_time(tenant.rules, situation.message)
    decision = decide(tenant.rules, situation, toolset, meaning=meaning.vector)
    role = "action" if decision.verdict.label == "action" else DEFAULT_ROLE
    config = setup.model_for(role)
    plan = plan_turn(
        composition,
        decision,
        stamp,
        config.model_name,
        lambda tool: why_not_forced(setup.provider, config),
    )
    end_user = pseudonym(setup.secret, tenant.id, conversation.end_user)
    notes = (
        explain_levers(composition, decision, len(toolset.tools)),
        explain_tools(decision, toolset),
    )
    is_holdout = tenant.holds_out(conversation.id)
    decided = decision_event(
        stamp, tenant.rules, situation, decision, toolset, is_holdout=is_holdout, end_user=end_user
    )
    decided.is_sent = plan.calls_model
    events: list[TurnEvent] = [
        decided,
        TurnDecidedEvent(*stamp.fields, role, config.model_name, *notes),
        *plan.events,
        *meaning.faults(stamp),
    ]
    memory_mode = composition.intent_filter_mode if role == "action" else "off"
    offered = None if is_holdout else decision.offered
    return Opening(plan, role, offered, memory_mode == "enforce", memory_mode == "observe", events)
