"""Stores turns, and what the model went on to do in them."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

import msgspec

from levers.core.conversation import REMEMBERED_TURNS, Exchange
from levers.core.decision import Situation
from levers.core.events import ExtensionEvent, ToolRoutingDecisionEvent, TurnProgressEvent
from levers.deciding import can_decide
from levers.models import Tenant
from telemetry.bulk import save_all
from telemetry.judging import judge, load_toolsets, situation_of
from telemetry.models import EarlyCalls, Turn
from telemetry.rollups import routing_tally

TurnUpdate = ToolRoutingDecisionEvent | TurnProgressEvent | ExtensionEvent


def store_turns(events: Sequence[TurnUpdate], tenants: Mapping[int, Tenant]) -> int:
    """Returns how many turns were new."""
    ids = {event.turn_id for event in events}
    ids.update(e.continues_turn_id for e in events if isinstance(e, ToolRoutingDecisionEvent))
    turns = Turn.objects.in_bulk(ids)
    already_stored, tally = len(turns), routing_tally()
    for turn in turns.values():
        tally.remove(turn)
    for event in events:
        if isinstance(event, ToolRoutingDecisionEvent):
            known = turns.get(event.turn_id)
            # Importing again with other tools corrects a turn that was given the wrong ones.
            if known is None or known.toolset != event.toolset:
                turn = turns[event.turn_id] = _new_turn(event, turns.get(event.continues_turn_id))
                turn.at = known.at if known else turn.at
        elif event.turn_id not in turns:
            _keep_for_later(event)
        elif isinstance(event, ExtensionEvent):
            _add_note(turns[event.turn_id], event)
        else:
            _add_progress(turns[event.turn_id], event)
    if len(turns) > already_stored:
        _add_early_calls(turns)
    toolsets = load_toolsets(turns.values())
    for turn in turns.values():
        rules = tenants[turn.tenant_id].live.rules
        judge(turn, rules, toolsets.get(turn.toolset))
        if not turn.judged_label and not can_decide(rules):
            turn.judged_rules = ""  # Stale, so that it is replayed once the model is there.
        tally.add(turn)
    save_all(Turn, turns.values())
    tally.save()
    return len(turns) - already_stored


def _keep_for_later(event: TurnProgressEvent | ExtensionEvent) -> None:
    """Without these calls a miss would go unseen. The text is left out, as no erasure finds it."""
    if isinstance(event, TurnProgressEvent) and event.called:
        at = datetime.fromtimestamp(event.at, UTC)
        EarlyCalls.objects.create(
            tenant_id=event.tenant_id, turn=event.turn_id, at=at, called=event.called
        )


def _add_early_calls(turns: Mapping[str, Turn]) -> None:
    if not EarlyCalls.objects.exists():
        return
    early = EarlyCalls.objects.filter(turn__in=list(turns))
    for row in early.order_by("at"):
        turns[row.turn].called = list(dict.fromkeys([*turns[row.turn].called, *row.called]))
    early.delete()


def forget_early_calls(now: datetime) -> None:
    """A turn that could not be decided has no start to wait for."""
    EarlyCalls.objects.filter(at__lt=now - timedelta(days=7)).delete()


def _new_turn(event: ToolRoutingDecisionEvent, continued: Turn | None) -> Turn:
    situation, kept = event.situation, event.narrowed_tool_names
    if situation and event.continues_turn_id:
        history = (*_history_through(continued), *situation.history)[-REMEMBERED_TURNS:]
        situation = msgspec.structs.replace(situation, history=history)
    return Turn(
        id=event.turn_id,
        tenant_id=event.tenant_id,
        conversation=event.conversation_id,
        end_user=event.end_user,
        at=datetime.fromtimestamp(event.at, UTC),
        toolset=event.toolset,
        situation=msgspec.to_builtins(situation),
        version=event.version,
        rules=event.rules,
        mode=event.mode,
        is_enforced=event.is_enforced,
        is_holdout=event.is_holdout,
        is_opening=event.is_opening,
        in_scope=event.in_scope,
        is_sent=event.is_sent,
        label=event.intent_label,
        kept=None if len(kept) == event.total_tools else kept,
    )


def _history_through(turn: Turn | None) -> tuple[Exchange, ...]:
    """Rebuilds a history that only the provider was sent, so that each turn replays by itself."""
    situation: Situation | None = situation_of(turn) if turn else None
    if turn is None or situation is None:
        return (Exchange(None),)
    return (*situation.history, Exchange.of(situation.message, turn.reply, turn.called))


def _add_progress(turn: Turn, event: TurnProgressEvent) -> None:
    turn.called = list(dict.fromkeys([*turn.called, *event.called]))
    turn.steps = event.steps or turn.steps
    if event.reply and turn.situation is not None:
        turn.reply = event.reply


def _add_note(turn: Turn, event: ExtensionEvent) -> None:
    note, notes = {"type": event.type} | event.payload, turn.notes or []
    note.pop("matched_tool_keywords", None)  # They are words of the message, which must expire.
    turn.notes = notes if note in notes else [*notes, note]
