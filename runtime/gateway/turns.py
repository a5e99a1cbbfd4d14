"""Places a request in its conversation and turn, and decides the turn if it is a new one."""

from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from levers.core.conversation import (
    REMEMBERED_TURNS,
    Exchange,
    TurnMessages,
    history_before_last,
    readable,
    split_turns,
    succeeded_tools,
)
from levers.core.cues import Cue, Matchers, cue_of
from levers.core.decision import Decision, Situation, decide
from levers.core.events import ToolRoutingDecisionEvent, decision_event, new_id
from levers.core.live import LiveTenant
from levers.core.procedures import waived_procedures
from levers.core.wire import Request
from runtime.gateway import marks
from runtime.gateway.call import Caller, OpenCall
from runtime.gateway.errors import GatewayError
from runtime.ledger import Entry, Ledger, key_of


class Previous(NamedTuple):
    entry: Entry
    place: int  # Of its reply, in the history as it is now.


async def find_previous(ledger: Ledger, request: Request, caller: Caller) -> Previous | None:
    """The ledger's entry for the reply that this request follows."""
    stored = marks.stored_key(request, caller.tenant.id)
    candidates = iter([(stored, 0)] if stored else marks.keys_of_past_replies(request, caller))
    # The first is nearly always the one. With none it still asks, to learn of an outage.
    for batch_size in (1, None):
        places = dict(islice(candidates, batch_size))
        for entry, place in zip(await ledger.find_all([*places]), places.values(), strict=True):
            if entry and entry.tenant_id == caller.tenant.id:
                return Previous(entry, place)
            if entry:
                unknown = f"{request.stored_id!r} was not found among this tenant's responses."
                raise GatewayError(404, unknown)
    return None


async def succeeded_so_far(ledger: Ledger, call: OpenCall, previous: Entry | None) -> set[str]:
    """The ledger is believed only about ids, as two histories can look alike."""
    request = call.request
    known = previous if previous and request.stored_id else None
    awaited = list(known.awaited if known else ())
    if call.caller.tenant.composition.procedures:
        # A Responses client may give a call by reference, and only its output in full.
        seen = {made.id for m in request.messages for made in m.calls} | {c.id for c in awaited}
        unseen = {id_ for message in request.messages for id_ in message.answers} - seen
        if keys := [key for id_ in unseen if (key := marks.call_key(id_, call.caller))]:
            for entry in filter(None, await ledger.find_all(keys)):
                awaited += entry.awaited
    return succeeded_tools(request.messages, awaited).union(known.succeeded if known else ())


def turn_continued(request: Request, previous: Entry | None) -> Entry | None:
    """The previous entry, if the request is a further call of its turn."""
    if previous is None or request.opens_turn:
        return None
    turns = split_turns(request.messages)
    if not turns:
        return previous
    was_answered = any(message.role == "assistant" for message in turns[-1].rest)
    return previous if was_answered and key_of(turns[-1].user) == previous.message_digest else None


def start_turn(
    call: OpenCall, fresh: Entry, previous: Entry | None, end_user: str
) -> tuple[Entry, Decision, ToolRoutingDecisionEvent]:
    request, tenant = call.request, call.caller.tenant
    turns, toolset = split_turns(request.messages), request.tools.toolset
    earlier = _stored_cues(request, previous, tenant)
    situation = _situation(call, turns, is_history_known=bool(earlier) or not request.stored_id)
    cues: tuple[Cue, ...] = ()
    if request.may_be_continued:
        cues = _cues(situation, earlier, tenant.rules.matchers(toolset))
    decision = decide(
        tenant.rules, situation, toolset, cues[1:] or None, call.caller.meaning.vector
    )
    is_holdout = tenant.holds_out(fresh.conversation_id)
    entry = replace(
        fresh,
        message_digest=key_of(turns[-1].user) if turns else b"",
        toolset=toolset.digest,
        kept=None if is_holdout else decision.offered,
        cues=cues[:REMEMBERED_TURNS],
        rules=tenant.rules.digest if cues else "",
    )
    event = decision_event(
        call.stamp,
        tenant.rules,
        situation,
        decision,
        toolset,
        continues_turn_id=previous.turn_id if previous and earlier else "",
        is_holdout=is_holdout,
        end_user=end_user,
    )
    if previous and request.in_thread and not toolset.tools:
        # A thread sends its tools only once. With no rules named, the turn is replayed over them.
        entry = replace(entry, toolset=previous.toolset)
        event = replace(event, toolset=previous.toolset, rules="")
    return entry, decision, event


def widened(kept: tuple[str, ...], request: Request, tenant: LiveTenant) -> set[str]:
    """A turn's subset, with whatever the text beside its tool results asks for."""
    tools, learned = set(kept), tenant.rules.learned
    meaning = learned.no_meaning if learned else b""  # There is no waiting for a model here.
    for message in request.since_user_message:
        if message.role == "tool" and message.text:
            decision = decide(
                tenant.rules,
                Situation(readable(message.text)),
                request.tools.toolset,
                None,
                meaning,
            )
            if decision.verdict.label == "action" or decision.capabilities:
                offered = decision.offered
                tools.update(request.tools.toolset.names if offered is None else offered)
    return tools


def fresh_entry(caller: Caller, previous: Entry | None, now: float) -> Entry:
    turn_id = new_id(now)
    conversation_id = caller.conversation_id or (previous.conversation_id if previous else turn_id)
    return Entry(
        caller.tenant.id, conversation_id, turn_id, bound=bool(previous and previous.bound)
    )


def _stored_cues(request: Request, previous: Entry | None, tenant: LiveTenant) -> tuple[Cue, ...]:
    """What the ledger knows of a history that the provider holds."""
    # Cues from before an edit of the map would miss what its new keywords match.
    if request.stored_id and previous and previous.rules == tenant.rules.digest:
        return previous.cues
    return ()


def _situation(call: OpenCall, turns: list[TurnMessages], *, is_history_known: bool) -> Situation:
    request, caller, history = call.request, call.caller, history_before_last(turns)
    if not is_history_known:
        history = (Exchange(None), *history)[-REMEMBERED_TURNS:]
    return Situation(
        readable(turns[-1].user) if turns else None,
        history,
        request.chosen,
        request.must_call,
        request.referenced,
        request.caller_chose,
        tuple(sorted(call.succeeded)),
        waived_procedures(caller.tenant.composition.procedures, caller.state),
    )


def _cues(situation: Situation, earlier: tuple[Cue, ...], matchers: Matchers) -> tuple[Cue, ...]:
    """This turn, then those before it. Any response can be continued later by its id alone."""
    exchanges = [Exchange.of(situation.message, "", ()), *reversed(situation.history)]
    return (*(cue_of(exchange, matchers) for exchange in exchanges), *earlier)
