"""Places a request in its conversation and turn, and decides the turn if it is a new one."""

from msgspec.structs import replace

from levers.core.classifier import Cue, cue_of
from levers.core.conversation import (
    REMEMBERED_TURNS,
    Exchange,
    TurnMessages,
    history_before_last,
    readable,
    split_turns,
)
from levers.core.decision import Situation, decide
from levers.core.events import ToolRoutingDecisionEvent, decision_event, new_id
from levers.core.wire import Request
from levers.snapshot import LiveTenant
from runtime.gateway import marks
from runtime.gateway.call import Caller
from runtime.gateway.errors import GatewayError
from runtime.ledger import Entry, Ledger, key_of


def find_previous(ledger: Ledger, request: Request, caller: Caller) -> Entry | None:
    """The ledger's entry for the reply that this request follows."""
    key = marks.stored_key(request, caller.tenant.id) or marks.last_reply_key(request, caller)
    entry = ledger.find(key) if key else None
    if entry and entry.tenant_id != caller.tenant.id:
        raise GatewayError(
            404, f"{request.stored_id!r} was not found among this tenant's responses."
        )
    return entry


def place(
    request: Request, caller: Caller, previous: Entry | None, end_user: str, now: float
) -> tuple[Entry, ToolRoutingDecisionEvent | None]:
    """The request's turn, with the event of its decision if it starts here."""
    turns = split_turns(request.messages)
    if previous and _continues(previous, request, turns):
        return previous, None
    tenant, toolset = caller.tenant, request.tools.toolset
    earlier = _stored_cues(request, previous, tenant)
    situation = _situation(request, turns, is_history_known=bool(earlier) or not request.stored_id)
    cues = _cues(situation, earlier, tenant) if request.may_be_continued else ()
    decision = decide(tenant.rules, situation, toolset, cues[1:] or None)
    mode = tenant.composition.tool_routing_mode
    is_narrowed = mode == "enforce" and len(decision.kept) < len(toolset.tools)
    entry = replace(
        fresh_entry(caller, previous, now),
        message_digest=key_of(turns[-1].user) if turns else b"",
        toolset=toolset.digest,
        kept=decision.kept if is_narrowed else None,
        cues=cues[:REMEMBERED_TURNS],
        rules=tenant.rules.digest if cues else "",
    )
    event = decision_event(
        decision,
        toolset,
        tenant_id=tenant.id,
        at=now,
        turn_id=entry.turn_id,
        conversation_id=entry.conversation_id,
        version=tenant.version,
        rules=tenant.rules.digest,
        mode=mode,
        situation=situation if tenant.composition.text_retention_days else None,
        continues_turn_id=previous.turn_id if previous and earlier else "",
        end_user=end_user,
    )
    if previous and request.in_thread and not toolset.tools:
        # A thread sends its tools only once. With no rules named, the turn is replayed over them.
        entry = replace(entry, toolset=previous.toolset)
        event = replace(event, toolset=previous.toolset, rules="")
    return entry, event


def widened(kept: tuple[str, ...], request: Request, tenant: LiveTenant) -> set[str]:
    """A turn's subset, with whatever the text beside its tool results asks for."""
    tools = set(kept)
    for message in request.since_user_message:
        if message.role == "tool" and message.text:
            decision = decide(
                tenant.rules, Situation(readable(message.text)), request.tools.toolset
            )
            if decision.verdict.label == "action":
                tools.update(decision.kept)
    return tools


def fresh_entry(caller: Caller, previous: Entry | None, now: float) -> Entry:
    turn_id = new_id(now)
    conversation_id = caller.conversation_id or (previous.conversation_id if previous else turn_id)
    return Entry(
        caller.tenant.id, conversation_id, turn_id, bound=bool(previous and previous.bound)
    )


def _continues(previous: Entry, request: Request, turns: list[TurnMessages]) -> bool:
    if not turns:
        return True
    was_answered = any(message.role == "assistant" for message in turns[-1].rest)
    return was_answered and key_of(turns[-1].user) == previous.message_digest


def _stored_cues(request: Request, previous: Entry | None, tenant: LiveTenant) -> tuple[Cue, ...]:
    """What the ledger knows of a history that the provider holds."""
    # Cues from before an edit of the map would miss what its new keywords match.
    if request.stored_id and previous and previous.rules == tenant.rules.digest:
        return previous.cues
    return ()


def _situation(request: Request, turns: list[TurnMessages], *, is_history_known: bool) -> Situation:
    history = history_before_last(turns)
    if not is_history_known:
        history = (Exchange(None), *history)[-REMEMBERED_TURNS:]
    message = readable(turns[-1].user) if turns else None
    return Situation(message, history, request.chosen, request.must_call, request.referenced)


def _cues(situation: Situation, earlier: tuple[Cue, ...], tenant: LiveTenant) -> tuple[Cue, ...]:
    """This turn, then those before it. Any response can be continued later by its id alone."""
    exchanges = [Exchange.of(situation.message, "", ()), *reversed(situation.history)]
    return (*(cue_of(exchange, tenant.rules.matcher) for exchange in exchanges), *earlier)
